# R's mirt. Usage, from this folder: Rscript fit_mirt.R CHOICES.csv ITEMTYPE
suppressPackageStartupMessages(library(mirt))
source("serve.R")

arguments <- commandArgs(trailingOnly = TRUE)
itemtype <- arguments[2]
choices <- read_choices(arguments[1])
data <- if (itemtype %in% c("Rasch", "2PL", "3PL")) (choices == 3) + 0L else choices

# Its E-step uses one core unless told otherwise.
mirtCluster(NULL, omp_threads = parallel::detectCores())

serve(function() {
  fit <- mirt(data, model = 1, itemtype = itemtype, key = rep(3, ncol(data)), SE = FALSE, verbose = FALSE)
  list(loglik = extract.mirt(fit, "logLik"), converged = extract.mirt(fit, "converged"))
})
