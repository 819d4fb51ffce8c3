# TAM's two-trait model of blanks (Holman and Glas): one Rasch trait for the answers and one for leaving blanks.
# Usage, from this folder: Rscript blanks_tam.R SCORES.csv
suppressPackageStartupMessages(library(TAM))
source("serve.R")

scores <- read_choices(commandArgs(trailingOnly = TRUE)[1])
blank <- (scores < 0) + 0L
scores[scores < 0] <- NA
data <- cbind(scores, blank)
colnames(data) <- paste0("i", seq_len(ncol(data)))
traits <- diag(2)[rep(1:2, each = ncol(scores)), ]

serve(function() {
  fit <- tam.mml(data, Q = traits, verbose = FALSE)
  list(loglik = fit$ic$loglike, converged = fit$iter < fit$control$maxiter)
})
