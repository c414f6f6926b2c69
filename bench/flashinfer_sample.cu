// FlashInfer's way from logits to tokens: its softmax, and then its sampler. It has its own random numbers.

#include <flashinfer/sampling.cuh>

// With a top_k of 0 it uses top_p alone.
extern "C" int sample(float* logits, float* probabilities, void* scratch, size_t scratch_bytes, int* tokens,
                      bool* valid, unsigned rows, unsigned length, int top_k, float top_p,
                      cudaStream_t stream) {
  using namespace flashinfer::sampling;
  int* const no_rows = nullptr;
  float* const no_settings = nullptr;
  if (const cudaError_t error = OnlineSoftmax(logits, probabilities, rows, length, no_settings, 1.0F, scratch,
                                              scratch_bytes, true, stream))
    return error;
  if (top_k == 0)
    return TopPSamplingFromProb(probabilities, tokens, valid, no_rows, no_settings, rows, top_p, length, true,
                                nullptr, 1, nullptr, 0, stream);
  return TopKTopPSamplingFromProb(probabilities, no_rows, no_settings, tokens, valid, no_rows, rows, top_k,
                                  top_p, length, true, nullptr, 1, nullptr, 0, stream);
}
