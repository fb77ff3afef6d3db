# Has R write the files in tests/io/tables/r. Run it from the top folder: Rscript tools/r_files.R
# It needs bit64, haven and hms. The tests need neither them nor R.
keep <- function(name, table) saveRDS(table, file.path("tests/io/tables/r", paste0(name, ".rds")))

table <- data.frame(
  id = bit64::as.integer64(c("9007199254740993", NA, "-5")),
  day = as.Date(c("2020-02-29", NA, "1969-12-31")),
  moment = as.POSIXct(c("2020-01-03 20:30", "2020-07-03 20:30", NA), tz = "America/Los_Angeles"),
  stay = as.difftime(c(1.5, NA, 2), units = "hours"),
  clock = hms::hms(hours = c(8, 9, NA)),
  grade = factor(c("low", NA, "high"), c("low", "mid", "high"), ordered = TRUE),
  word = c("a", NA, "NA"),
  flag = c(TRUE, NA, FALSE),
  count = c(1L, NA, 3L),
  kept = I(c(1, 2, 3))
)
table$works <- haven::labelled(c(0, 1, 1), c(jobless = 0, employed = 1))
table$income <- haven::labelled_spss(c(50, 999, -8), c(refused = 999), 999, c(-9, -1))
table$scaled <- scale(c(1, 2, 3))
keep("classes", table)

keep("twice", data.frame(x = 1, x = 2, check.names = FALSE))
keep("list", data.frame(x = 1:2, parts = I(list(1, 2:3))))
keep("matrix", data.frame(x = 1:2, both = I(diag(2))))
table <- data.frame(x = 1:2)
table$size <- structure(c(1, 2), class = "units")
keep("unknown", table)
