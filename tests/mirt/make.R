# Simulates a small exam, and records what R's mirt finds in it. Run in this folder: Rscript make.R
# The files beside this one are from mirt 1.46.1. `make peers` installs R and mirt.
suppressMessages(library(mirt))
set.seed(2)

n_persons <- 1500
n_options <- c(4, 4, 3, 4, 5, 4, 3, 4, 4, 5)
n_items <- length(n_options)
items <- sprintf("Q%02d", seq_len(n_items))
key <- sapply(n_options, sample.int, size = 1)

# A person knows the key or guesses it, and otherwise picks a distractor by a multinomial logit.
# The items are steep and hard, so that no estimate of guessing lies at 0.
theta <- rnorm(n_persons)
choices <- sapply(seq_len(n_items), function(item) {
  right <- runif(n_persons) < 0.2 + 0.8 * plogis(runif(1, 2.2, 2.8) * (theta - runif(1, 0.2, 0.9)))
  distractors <- setdiff(seq_len(n_options[item]), key[item])
  slopes <- rnorm(length(distractors), 0, 0.4)
  intercepts <- rnorm(length(distractors), 0, 0.4)
  wrong <- sapply(theta, function(at) sample(distractors, 1, prob = exp(slopes * at + intercepts)))
  ifelse(right, key[item], wrong)
})
choices[runif(length(choices)) < 0.03] <- NA
colnames(choices) <- items
scored <- 1 * sweep(choices, 2, key, "==")

save <- function(table, name) {
  is_number <- sapply(table, is.numeric)
  table[is_number] <- round(table[is_number], 6)
  write.csv(table, paste0(name, ".csv"), row.names = FALSE, quote = FALSE, na = "")
}
save(data.frame(id = seq_len(n_persons), matrix(LETTERS[choices], n_persons, dimnames = list(NULL, items))), "responses")
save(data.frame(item = items, key = LETTERS[key], n_options), "key")

fit <- function(data, type, ...) {
  mirt(data, 1, type, quadpts = 61, TOL = 1e-7, optimizer = "NR", accelerate = "squarem",
       SE = TRUE, SE.type = "Oakes", verbose = FALSE, technical = list(theta_lim = c(-7, 7), NCYCLES = 3000), ...)
}

# For the nominal model, the categories are the distractors in order and then the key.
key_last <- sapply(seq_len(n_items), function(item) {
  match(choices[, item], c(setdiff(seq_len(n_options[item]), key[item]), key[item]))
})
colnames(key_last) <- items

fits <- list(
  "rasch" = fit(scored, "Rasch"),
  "2pl" = fit(scored, "2PL"),
  "3pl" = fit(scored, "3PL"),
  "nominal" = fit(key_last, "nominal"),
  "nested-2pl" = fit(choices, "2PLNRM", key = key),
  "nested-3pl" = fit(choices, "3PLNRM", key = key)
)
stopifnot(sapply(fits, extract.mirt, "converged"))

each_model <- function(rows) do.call(rbind, lapply(names(fits), function(model) cbind(model, rows(fits[[model]], model))))

save(each_model(function(found, model) {
  data.frame(loglik = extract.mirt(found, "logLik"), n_parameters = extract.mirt(found, "nest"),
             sigma = sqrt(coef(found)$GroupPars["par", "COV_11"]))
}), "fits")

# mirt's own names: a1 is the slope, d the intercept and logit(g) that of the guessing. ak0 and d0 are the first category's.
save(each_model(function(found, model) {
  estimates <- coef(found, printSE = TRUE)
  do.call(rbind, lapply(items, function(item) {
    table <- estimates[[item]]
    data.frame(item, parameter = colnames(table), estimate = table["par", ], se = table["SE", ])[abs(table["par", ]) < 999, ]
  }))
}), "parameters")

first <- 1:40
save(each_model(function(found, model) {
  score <- function(method) {
    patterns <- extract.mirt(found, "data")[first, ]
    fscores(found, method = method, response.pattern = patterns, quadpts = 61, theta_lim = c(-7, 7))
  }
  eap <- score("EAP")
  wle <- score("WLE")
  data.frame(id = first, eap = eap[, "F1"], eap_se = eap[, "SE_F1"], wle = wle[, "F1"])
}), "scores")
