/* Fits sin(x), saves the network, loads it again, and predicts.
 *
 *   cc minimal.c $(rsgcore config --cflags --libs) -lm -o minimal
 */
#include <math.h>
#include <rsg/rsg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 200 };

static void check(rsg_status status) {
  if (status == RSG_OK) return;
  (void)fprintf(stderr, "%s\n", rsg_last_error());
  abort();
}

static void fit_and_save(const rsg_matrix* x, const rsg_matrix* y, const char* path) {
  const int64_t widths[] = {1, 32, 1};
  rsg_network_options shape;
  rsg_trainer_options options;
  rsg_run_options run;
  rsg_network* start = NULL;
  rsg_network* trained = NULL;

  check(rsg_network_options_init(&shape, sizeof shape));
  shape.activation = "tanh";
  shape.output = "linear";
  check(rsg_trainer_options_init(&options, sizeof options));
  options.optimizer = "adam"; /* the learning rate is chosen for us */
  check(rsg_run_options_init(&run, sizeof run));
  run.iterations = 5000;

  check(rsg_network_create(widths, 3, &shape, &start));
  check(rsg_train(start, x, y, NULL, &options, &run, &trained, NULL));
  check(rsg_network_save(trained, path));
  rsg_network_free(trained);
  rsg_network_free(start);
}

int main(void) {
  double x[ROWS];
  double y[ROWS];
  for (int row = 0; row < ROWS; ++row) {
    x[row] = 6.0 * row / ROWS - 3;
    y[row] = sin(x[row]);
  }
  const rsg_matrix inputs = {x, RSG_F64, ROWS, 1, sizeof(double), sizeof(double)};
  const rsg_matrix targets = {y, RSG_F64, ROWS, 1, sizeof(double), sizeof(double)};
  fit_and_save(&inputs, &targets, "sine.safetensors");

  rsg_network* net = NULL;
  rsg_workspace* workspace = NULL;
  const float angle = 1;
  float sine = 0;
  const rsg_matrix in = {&angle, RSG_F32, 1, 1, sizeof(float), sizeof(float)};
  const rsg_matrix out = {&sine, RSG_F32, 1, 1, sizeof(float), sizeof(float)};
  check(rsg_network_load("sine.safetensors", &net));
  check(rsg_workspace_create(net, 1, &workspace));
  check(rsg_predict(net, workspace, &in, &out));
  printf("sin(1) is about %.3f\n", sine);
  rsg_workspace_free(workspace);
  rsg_network_free(net);
  return 0;
}
