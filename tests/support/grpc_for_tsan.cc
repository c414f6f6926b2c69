// Linked into programs that are built with ThreadSanitizer, which cannot see inside the distribution's gRPC.
// These stand in front of gRPC's own functions, and tell it the order that gRPC guarantees.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t count, void* tag,
                                      void* reserved) {
  static const auto real = REAL(grpc_call_start_batch);
  __tsan_release(tag);
  return real(call, ops, count, tag, reserved);
}

grpc_call_error grpc_server_request_call(grpc_server* server, grpc_call** call, grpc_call_details* details,
                                         grpc_metadata_array* metadata, grpc_completion_queue* call_queue,
                                         grpc_completion_queue* queue, void* tag) {
  static const auto real = REAL(grpc_server_request_call);
  __tsan_release(tag);
  return real(server, call, details, metadata, call_queue, queue, tag);
}

// An alarm calls this as it is set. It is internal, and so has a C++ name.
bool grpc_cq_begin_op(grpc_completion_queue* queue, void* tag) {
  static const auto real = reinterpret_cast<decltype(&grpc_cq_begin_op)>(
      dlsym(RTLD_NEXT, "_Z16grpc_cq_begin_opP21grpc_completion_queuePv"));
  __tsan_release(tag);
  return real(queue, tag);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline, void* reserved) {
  static const auto real = REAL(grpc_completion_queue_next);
  const grpc_event event = real(queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

grpc_slice grpc_slice_new_with_user_data(void* bytes, size_t size, void (*destroy)(void*), void* user_data) {
  static const auto real = REAL(grpc_slice_new_with_user_data);
  struct Owner {
    void (*destroy)(void*);
    void* user_data;
  };
  auto* owner = new Owner{destroy, user_data};
  __tsan_release(owner);
  const auto let_go = [](void* pointer) {
    __tsan_acquire(pointer);
    const auto* last = static_cast<Owner*>(pointer);
    last->destroy(last->user_data);
    delete last;
  };
  return real(bytes, size, let_go, owner);
}
