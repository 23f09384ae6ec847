/* Calls rsg_predict again and again, so that Python can time it without timing itself. */
#include <rsg/rsg.h>

/* NOLINTNEXTLINE(misc-use-internal-linkage): Python calls it */
int predict_loop(const char* path, const float* x, float* y, int64_t calls) {
  rsg_network* net = NULL;
  rsg_workspace* workspace = NULL;
  rsg_status status = rsg_network_load(path, &net);
  if (status == RSG_OK) status = rsg_workspace_create(net, 1, &workspace);
  const int64_t inputs = rsg_network_width(net, 0);
  const int64_t outputs = rsg_network_width(net, rsg_network_layers(net));
  const rsg_matrix in = {x, RSG_F32, 1, inputs, inputs * 4, 4};
  const rsg_matrix out = {y, RSG_F32, 1, outputs, outputs * 4, 4};
  for (int64_t call = 0; call < calls && status == RSG_OK; ++call)
    status = rsg_predict(net, workspace, &in, &out);
  rsg_workspace_free(workspace);
  rsg_network_free(net);
  return (int)status;
}
