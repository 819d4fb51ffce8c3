# A correlated 2PL ability for each topic. Usage, from this folder: Rscript topics_peers.R SCORES.csv TOPICS tam|mirt
source("serve.R")

arguments <- commandArgs(trailingOnly = TRUE)
scores <- read_choices(arguments[1])
n_topics <- as.integer(arguments[2])
design <- diag(n_topics)[(seq_len(ncol(scores)) - 1) %% n_topics + 1, ]
colnames(design) <- paste0("T", seq_len(n_topics))

# Each uses the quasi-Monte Carlo method that its manual advises for four traits.
if (arguments[3] == "tam") {
  suppressPackageStartupMessages(library(TAM))
  serve(function() {
    fit <- tam.mml.2pl(scores, Q = design, control = list(snodes = 1000), verbose = FALSE)
    list(loglik = fit$ic$loglike, converged = fit$iter < fit$control$maxiter)
  })
} else {
  suppressPackageStartupMessages(library(mirt))
  mirtCluster(NULL, omp_threads = parallel::detectCores())
  model <- mirt.model(design, COV = diag(n_topics) == 0)
  serve(function() {
    fit <- mirt(scores, model, method = "QMCEM", verbose = FALSE)
    list(loglik = extract.mirt(fit, "logLik"), converged = extract.mirt(fit, "converged"))
  })
}
