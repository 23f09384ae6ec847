/* Fits targets with a large offset in float32, and prints predictions for test_embedding.py. */
#include <rsg/rsg.h>
#include <stdio.h>

enum { rows = 50 };

int main(void) {
  const int64_t widths[] = {1, 1};
  double x[rows];
  double y[rows];
  double predicted[rows];
  const rsg_matrix in = {x, RSG_F64, rows, 1, 8, 8};
  const rsg_matrix targets = {y, RSG_F64, rows, 1, 8, 8};
  const rsg_matrix out = {predicted, RSG_F64, rows, 1, 8, 8};
  rsg_network_options shape;
  rsg_trainer_options options;
  rsg_network* plain = NULL;
  rsg_network* scaled = NULL;
  rsg_network* trained = NULL;
  rsg_trainer* trainer = NULL;
  rsg_workspace* workspace = NULL;
  for (int i = 0; i < rows; ++i) {
    x[i] = (double)i / rows;
    y[i] = 1.7e9 + 10 * x[i];
  }
  if (rsg_network_options_init(&shape, sizeof shape) ||
      rsg_trainer_options_init(&options, sizeof options))
    return 1;
  shape.output = "linear";
  options.learning_rate = 0.1;
  if (rsg_network_create(widths, 2, &shape, &plain) ||
      rsg_network_standardized(plain, &in, &targets, &scaled) ||
      rsg_trainer_create(scaled, &options, &trainer) ||
      rsg_trainer_run(trainer, &in, &targets, NULL, 200, NULL) ||
      rsg_trainer_predict(trainer, &in, &out))
    return puts(rsg_last_error());
  for (int i = 0; i < rows; ++i) printf("%.17g\n", predicted[i]);
  if (rsg_trainer_network(trainer, &trained) || rsg_workspace_create(trained, 7, &workspace) ||
      rsg_predict(trained, workspace, &in, &out))
    return puts(rsg_last_error());
  for (int i = 0; i < rows; ++i) printf("%.17g\n", predicted[i]);
  rsg_workspace_free(workspace);
  rsg_trainer_free(trainer);
  rsg_network_free(trained);
  rsg_network_free(scaled);
  rsg_network_free(plain);
  return 0;
}
