# Writes the R files of this folder, whose few rows are invented. Needs haven, survival, bit64 and hms.
library(haven)

types <- tibble::tibble(
  count = c(3L, NA, 7L, 1L),
  down = 4:1,
  bmi = structure(c(21.5, NaN, NA, 30), label = "Body mass index"),
  town = c("Zürich", NA, iconv("Besançon", "UTF-8", "latin1"), ""),
  code = as.character(c(10L, NA, 30L, 40L)),
  alive = c(TRUE, FALSE, NA, TRUE),
  region = factor(c("NA", "EU", NA, "EU"), c("NA", "EU", "Asia")),
  smoking = ordered(c("current", "never", "former", NA), c("never", "former", "current")),
  seen = as.Date(c("2024-02-01", NA, "1959-12-31", "2024-03-01")),
  taken = as.POSIXct(c("2024-07-01 00:30:00", NA, "2024-01-01 12:00:00", NA), tz = "Europe/Berlin"),
  stay = as.difftime(c(36, 12, NA, 48), units = "hours"),
  clock = hms::hms(c(3600, NA, 45296, 0)),
  sex = labelled(c(2, 1, tagged_na("a"), 2), c(male = 1, female = 2, refused = tagged_na("a")), "Sex at birth"),
  pain = labelled_spss(c(1, 9, -2, 4), na_values = 9, na_range = c(-Inf, -1)),
  record = bit64::as.integer64(c("90071992547409931", "90071992547409932", NA, "1")),
  y = survival::Surv(c(5, 8, 2, 9), c(1, 0, 1, 0)),
  drugs = list(c("a", "b"), NULL, "c", character())
)
saveRDS(types, "types.rds")

notes <- data.frame(text = "made by hand")
patients <- data.frame(age = c(61, 45, 70), weight = c(70.5, 81, 64), row.names = c("P1", "P2", "P3"))
visits <- data.frame(sbp = c(120, 135, 150, 110))
twice <- function(x) 2 * x
save(notes, twice, patients, visits, file = "workspace.RData", compress = "xz")
saveRDS(1:3, "vector.rds", compress = FALSE, version = 2)
