// Runs an export as the stock TF Serving does: through LoadSavedModel, with XLA off.
// Prints the first `confidence` that each signature gives for TEXT and ASPECT.
// Usage: run_export EXPORT TEXT ASPECT

#include <iostream>

#include "tensorflow/cc/saved_model/loader.h"

namespace tensorflow {
void DisableXlaCompilation();
}
namespace tf = tensorflow;

int main(int, char** arguments) {
  tf::DisableXlaCompilation();
  tf::SavedModelBundleLite bundle;
  TF_CHECK_OK(tf::LoadSavedModel({}, {}, arguments[1], {"serve"}, &bundle));
  for (const auto& [name, signature] : bundle.GetSignatures()) {
    if (!signature.outputs().contains("confidence")) continue;
    std::vector<std::pair<std::string, tf::Tensor>> inputs;
    for (const auto& [key, info] : signature.inputs()) {
      // The second row is empty, and must not fail the first.
      tf::Tensor values(info.dtype(), {2});
      if (info.dtype() == tf::DT_INT32) values.flat<int>().setConstant(-1);
      if (key == "text") values.flat<tf::tstring>()(0) = arguments[2];
      if (key == "aspect") values.flat<tf::tstring>()(0) = arguments[3];
      inputs.emplace_back(info.name(), values);
    }
    std::vector<std::string> wanted = {signature.outputs().at("confidence").name()};
    for (const auto& [key, info] : signature.outputs()) wanted.push_back(info.name());
    std::vector<tf::Tensor> outputs;
    TF_CHECK_OK(bundle.GetSession()->Run(inputs, wanted, {}, &outputs));
    for (const auto& output : outputs) CHECK_EQ(output.dim_size(0), 2);
    std::cout << name << " " << outputs[0].flat<float>()(0) << "\n";
  }
}
