# One feature of R's mirt, under the 2PL. Usage, from this folder: Rscript feature_mirt.R CHOICES.csv FEATURE
suppressPackageStartupMessages(library(mirt))
source("serve.R")

arguments <- commandArgs(trailingOnly = TRUE)
data <- (read_choices(arguments[1]) == 3) + 0L
mirtCluster(NULL, omp_threads = parallel::detectCores())
delayedAssign("fit", mirt(data, 1, verbose = FALSE))
groups <- factor(seq_len(nrow(data)) %% 2)

feature <- switch(arguments[2],
  errors = function() mirt(data, 1, SE = TRUE, verbose = FALSE),
  groups = function() {
    multipleGroup(data, 1, groups, invariance = c(colnames(data), "free_means", "free_var"), verbose = FALSE)
  },
  plausible = function() fscores(fit, plausible.draws = 5, verbose = FALSE),
  item_fit = function() itemfit(fit),
  person_fit = function() personfit(fit),
  dependence = function() residuals(fit, type = "Q3", verbose = FALSE),
  function() fscores(fit, method = toupper(arguments[2]), full.scores.SE = TRUE, verbose = FALSE)
)
if (!arguments[2] %in% c("errors", "groups")) invisible(fit)
serve(function() {
  suppressMessages(suppressWarnings(feature()))
  list(loglik = 0, converged = TRUE)
})
