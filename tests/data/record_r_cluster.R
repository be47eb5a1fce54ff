# Writes r_cluster.json from R's cluster package:  Rscript record_r_cluster.R [random cases]
# agriculture, ruspini and votes.repub are that package's data (Kaufman and Rousseeuw, 1990).
library(cluster)
numbers <- function(x) paste0("[", paste(sprintf("%.15g", x), collapse = ","), "]")
rows <- function(x) paste0("[", paste(apply(x, 1, numbers), collapse = ","), "]")
record <- function(x, fit, coefficient, extra) {
  sprintf('{%s,"points":%s,"cophenetic":%s,"coefficient":%.15g}', extra, rows(x),
          numbers(signif(cophenetic(as.hclust(fit)), 12)), coefficient)
}
divide <- function(x, metric = "euclidean") {
  x <- as.matrix(x)
  fit <- diana(x, metric = metric)
  record(x, fit, fit$dc, sprintf('"metric":"%s"', metric))
}
set.seed(1)
count <- as.integer(c(commandArgs(TRUE), 40)[1])
tied <- sapply(seq_len(count), function(k) {
  n <- sample(5:16, 1)
  divide(rbind(0, 4, matrix(sample(0:3, 2 * n, TRUE), n)), c("euclidean", "manhattan")[k %% 2 + 1])
})
classic <- sapply(list(agriculture, ruspini, na.omit(votes.repub)), divide)
x <- matrix(round(rnorm(40), 6), 20)
flexible <- function(method, parameters, ours) {
  fit <- agnes(x, method = method, par.method = parameters)
  record(x, fit, fit$ac, paste0('"flexible":', ours))
}
agnes_cases <- c(
  flexible("flexible", 0.625, '{}'),
  flexible("flexible", c(0.6, 0.6, -0.1, 0.1), '{"alpha":0.6,"beta":-0.1,"gamma":0.1}'),
  flexible("gaverage", -0.1, '{"beta":-0.1,"by_size":true}')
)
join <- function(x) paste(x, collapse = ",\n")
writeLines(sprintf('{"agnes":[\n%s\n],"diana":[\n%s\n]}', join(agnes_cases), join(c(classic, tied))), "r_cluster.json")
