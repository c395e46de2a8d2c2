/* For each function of libc that a library calls, a stub that jumps through a struct libc_call.
   libc_names.inc is generated: a line "stub NAME" for each. */

.macro stub name
    .section .rodata
.Lname_\name:
    .asciz "\name"

    .data
.Lcall_\name:
    .quad \name, \name, .Lname_\name

    .text
    .balign 8
    .globl libc_stub_\name
    .hidden libc_stub_\name
    .type libc_stub_\name, %function
libc_stub_\name:
    .cfi_startproc
#if defined(__x86_64__)
    jmp *.Lcall_\name(%rip)
#elif defined(__aarch64__)
    adrp x16, .Lcall_\name
    ldr x17, [x16, :lo12:.Lcall_\name]
    br x17
#else
#error "there are no stubs for this processor"
#endif
    .cfi_endproc
    .size libc_stub_\name, . - libc_stub_\name
.endm

    .data
    .balign 8
    .globl libc_calls
    .hidden libc_calls
libc_calls:
#include "libc_names.inc"
    .data
    .quad 0, 0, 0

    .section .note.GNU-stack, "", %progbits
