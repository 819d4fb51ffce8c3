# The R side of the conversation with timing.py. serve.py is its twin.

# Persons by four-option items, coded 0-3 with 3 the key.
read_choices <- function(path) as.matrix(read.csv(path, header = FALSE))

# Answers each line of input with one fit's seconds, log-likelihood and convergence (1 or 0).
serve <- function(fit) {
  say <- function(line) {
    writeLines(line)
    flush(stdout())
  }
  requests <- file("stdin", open = "r")
  say("ready")
  while (length(readLines(requests, n = 1)) > 0) {
    timing <- system.time(result <- fit())
    say(sprintf("%f %f %d", timing[["elapsed"]], result$loglik, result$converged))
  }
}
