# R's mirt. Usage, from this folder: Rscript mixed_mirt.R SCORES.csv pcm|gpcm|graded
suppressPackageStartupMessages(library(mirt))
source("serve.R")

arguments <- commandArgs(trailingOnly = TRUE)
scores <- read_choices(arguments[1])
scores[scores < 0] <- NA
has_several <- apply(scores, 2, max, na.rm = TRUE) > 1
itemtype <- if (arguments[2] == "pcm") "Rasch" else ifelse(has_several, arguments[2], "2PL")

mirtCluster(NULL, omp_threads = parallel::detectCores())

serve(function() {
  fit <- mirt(scores, model = 1, itemtype = itemtype, TOL = 1e-5, SE = FALSE, verbose = FALSE)
  list(loglik = extract.mirt(fit, "logLik"), converged = extract.mirt(fit, "converged"))
})
