# R's sirt. Usage, from this folder: Rscript fit_sirt.R CHOICES.csv nedelsky-slope
# sirt gives the item's probabilities but no fitter for them, so they go through its general one, xxirt.
# It adds 1e-4 to every probability, which moves its optimum a little from the exact model's.
suppressPackageStartupMessages(library(sirt))
source("serve.R")

arguments <- commandArgs(trailingOnly = TRUE)
stopifnot(arguments[2] == "nedelsky-slope")
data <- as.data.frame(3L - read_choices(arguments[1]))  # sirt's key is option 0.
nodes <- cbind(seq(-6, 6, by = 0.2))
weights <- prop.table(dnorm(nodes))
eliminations <- nedelsky.latresp(K = 3)

option_probabilities <- function(par, Theta, ncat) {
  nedelsky.irf(Theta, K = 3, b = par[-1], a = par[1], tau = rep(1, ncat), combis = eliminations)$probs
}
start <- c(slope = 1, zeta1 = -1, zeta2 = -1, zeta3 = -1)
item_types <- list(xxirt_createDiscItem("nedelsky", start, est = rep(TRUE, 4), P = option_probabilities))
population <- xxirt_createThetaDistribution(c(unused = 0), est = FALSE, P = function(par, Theta, G) weights)

serve(function() {
  parameters <- xxirt_createParTable(data, rep("nedelsky", ncol(data)), item_types)
  # One M-step iteration reaches the same optimum a little sooner than the default four, or than Newton steps.
  fit <- xxirt(data, nodes, partable = parameters, customItems = item_types, customTheta = population,
               mstep_iter = 1, verbose = FALSE)
  list(loglik = fit$loglike, converged = fit$converged)
})
