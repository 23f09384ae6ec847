/* Does in C what test_embedding.py does in Python, and saves the results for it to compare. */
#include <rsg/rsg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 50 };

static void check(rsg_status status) {
  if (status == RSG_OK) return;
  (void)fprintf(stderr, "%s\n", rsg_last_error());
  abort();
}

static void save_and_free(rsg_network* net, const char* path) {
  check(rsg_network_save(net, path));
  rsg_network_free(net);
}

static void print(const double* values, int count) {
  for (int i = 0; i < count; ++i) printf("%a ", values[i]);
  printf("\n");
}

static void whole_runs(const rsg_matrix* x, const rsg_matrix* y, const rsg_matrix* weights) {
  const int64_t widths[] = {4, 9, 5, 3};
  const double keep[] = {1, 0.75, 0.5};
  const double box[] = {0.5, 0, 0};
  rsg_network_options shape;
  check(rsg_network_options_init(&shape, sizeof shape));
  shape.activation = "tanh";
  shape.output = "softmax";
  shape.keep_per_layer = keep;
  shape.box_per_layer = box;
  shape.metadata = "{\"z\": 1, \"a\": \"\\u00e9\"}";
  shape.seed = 7;
  rsg_trainer_options options;
  check(rsg_trainer_options_init(&options, sizeof options));
  options.seed = 8;
  rsg_run_options run;
  check(rsg_run_options_init(&run, sizeof run));
  run.iterations = 200;
  rsg_run_report report = {.size = sizeof report};

  rsg_network* nets[4];
  check(rsg_network_create(widths, 4, &shape, &nets[0]));
  check(rsg_network_standardized(nets[0], x, NULL, &nets[1]));
  check(rsg_pretrain(nets[1], x, weights, &options, &run, &nets[2], NULL));
  options.optimizer = "nesterov";
  options.schedule = "cosine";
  options.schedule_parameter = 200;
  run.stopping = "gamma";
  run.stopping_parameter = 3;
  check(rsg_train(nets[2], x, y, NULL, &options, &run, &nets[3], &report));
  const double reported[] = {(double)report.updates, (double)report.stopped_at,
                             report.learning_rate};
  print(reported, 3);
  save_and_free(nets[3], "trained");

  rsg_matrix watched_x = *x;
  rsg_matrix watched_y = *y;
  watched_x.rows = watched_y.rows = 7;
  run.stopping = NULL;
  run.stopping_parameter = 0;
  run.validation_x = &watched_x;
  run.patience = 4;
  check(rsg_pretrain(nets[1], x, NULL, &options, &run, &nets[3], NULL));
  save_and_free(nets[3], "pretrained");
  run.validation_y = &watched_y;
  check(rsg_train(nets[2], x, y, NULL, &options, &run, &nets[3], &report));
  const double watched[] = {(double)report.updates, report.validation_loss};
  print(watched, 2);
  save_and_free(nets[3], "patient");

  /* A program that was built with the first header knows none of the fields after these. */
  run.size = offsetof(rsg_run_options, validation_x);
  report.size = offsetof(rsg_run_report, validation_loss);
  report.validation_loss = -1;
  check(rsg_train(nets[2], x, y, NULL, &options, &run, &nets[3], &report));
  const double earlier[] = {(double)report.updates, report.validation_loss};
  print(earlier, 2);
  rsg_network_free(nets[3]);
  for (int i = 0; i < 3; ++i) rsg_network_free(nets[i]);
}

static void from_pythons_file(const rsg_matrix* x, const rsg_matrix* y) {
  rsg_trainer* trainer = NULL;
  const double rate = 0.125;
  check(rsg_trainer_load("given", 2, &trainer));
  check(rsg_trainer_step(trainer, x, y, NULL, NULL));
  check(rsg_trainer_set_learning_rate(trainer, &rate, 1));
  check(rsg_trainer_run(trainer, x, y, NULL, 10, NULL));
  check(rsg_trainer_save(trainer, "continued"));

  rsg_network* net = NULL;
  rsg_workspace* workspace = NULL;
  static double values[ROWS * 3 * 4];
  const rsg_matrix outputs = {values, RSG_F64, ROWS, 3, 24, 8};
  const rsg_matrix hidden = {values, RSG_F64, ROWS, 6, 48, 8};
  const rsg_matrix slopes = {values, RSG_F64, (int64_t)ROWS * 3, 4, 32, 8};
  check(rsg_network_load("given", &net));
  check(rsg_workspace_create(net, 7, &workspace));
  check(rsg_predict(net, workspace, x, &outputs));
  print(values, ROWS * 3);
  check(rsg_transform(net, workspace, x, -1, &hidden));
  print(values, ROWS * 6);
  check(rsg_jacobian(net, workspace, x, &slopes));
  print(values, ROWS * 3 * 4);
  const int64_t count = rsg_network_parameter_count(net);
  check(rsg_network_get_parameters(net, values, RSG_F64, count));
  print(values, (int)count);
  int64_t outside = 0;
  check(rsg_count_outside(net, x, &outside));
  printf("%a\n", (double)outside);

  rsg_network* halved = NULL;
  for (int64_t i = 0; i < count; ++i) values[i] /= 2;
  check(rsg_network_with_parameters(net, values, RSG_F64, count, 0, &halved));
  save_and_free(halved, "halved");
  check(rsg_trainer_set_parameters(trainer, values, RSG_F64, count, 0));
  check(rsg_trainer_predict(trainer, x, &outputs));
  print(values, ROWS * 3);
  rsg_network_free(net);
  rsg_workspace_free(workspace);
  rsg_trainer_free(trainer);
}

int main(void) {
  double rows[ROWS][6]; /* four inputs, the class and the weight */
  for (int i = 0; i < ROWS * 6; ++i)
    rows[i / 6][i % 6] = i % 6 < 4 ? i * i % 101 / 32.0 : i / 6 % (i % 6 - 1);
  const rsg_matrix x = {rows, RSG_F64, ROWS, 4, 48, 8};
  const rsg_matrix y = {&rows[0][4], RSG_F64, ROWS, 1, 48, 8};
  const rsg_matrix weights = {&rows[0][5], RSG_F64, ROWS, 1, 48, 8};
  whole_runs(&x, &y, &weights);
  from_pythons_file(&x, &y);
  return 0;
}
