# Simulates a small exam with several-mark items, and records what R's mirt finds in it.
# Run in this folder: Rscript make.R. The files beside this one are from mirt 1.46.1.
suppressMessages(library(mirt))
set.seed(3)

n_persons <- 800
max_score <- c(1, 1, 1, 2, 3, 2, 4, 5)
items <- sprintf("Q%d", seq_along(max_score))

# A marker rounds a noisy impression of the answer, so none of the three models is the truth.
theta <- rnorm(n_persons)
scores <- sapply(max_score, function(most) {
  impression <- runif(1, 0.8, 1.4) * theta + rnorm(1, 0, 0.4) + rnorm(n_persons, 0, 1.2)
  round(most * plogis(impression))
})
scores[runif(length(scores)) < 0.03] <- NA
colnames(scores) <- items

save <- function(table, name) write.csv(table, paste0(name, ".csv"), row.names = FALSE, quote = FALSE, na = "")
save(data.frame(id = seq_len(n_persons), scores), "responses")
save(data.frame(item = items, key = "scored", max_score), "key")

types <- list(pcm = "Rasch", gpcm = ifelse(max_score > 1, "gpcm", "2PL"), graded = ifelse(max_score > 1, "graded", "2PL"))
save(do.call(rbind, lapply(names(types), function(model) {
  found <- mirt(scores, 1, types[[model]], quadpts = 121, TOL = 1e-7, SE = TRUE, SE.type = "Oakes", verbose = FALSE,
                technical = list(theta_lim = c(-9, 9), NCYCLES = 5000))
  stopifnot(extract.mirt(found, "converged"))
  estimates <- coef(found, printSE = TRUE)
  of_items <- do.call(rbind, lapply(items, function(item) {
    table <- estimates[[item]]
    data.frame(item, parameter = colnames(table), value = table["par", ], se = table["SE", ])
  }))
  eap <- fscores(found, quadpts = 121, theta_lim = c(-9, 9), full.scores.SE = TRUE)[1:20, ]
  rows <- rbind(
    data.frame(item = "", parameter = "loglik", value = extract.mirt(found, "logLik"), se = NA),
    of_items[!is.na(of_items$se), ],
    data.frame(item = "", parameter = "eap", value = eap[, "F1"], se = eap[, "SE_F1"])
  )
  cbind(model, transform(rows, value = round(value, 6), se = round(se, 6)))
})), "reference")
