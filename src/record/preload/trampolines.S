/* One entry point for each MPI function. It jumps through a slot and touches no argument, so it
   serves any signature of any MPI. A slot starts out leading to first_call, which has shim_target
   fill it. entries.inc is generated: a line "entry NAME" for each function. */

#if defined(__x86_64__)

.macro jump_through slot
    leaq \slot(%rip), %r11
    jmp *(%r11)
.endm

    .text
first_call:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .endr
    subq $128, %rsp
    .cfi_adjust_cfa_offset 128
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, 16 * \number(%rsp)
    .endr

    movq %r11, %rdi
    call shim_target
    movq %rax, %r11

    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \number(%rsp), %xmm\number
    .endr
    addq $128, %rsp
    .cfi_adjust_cfa_offset -128
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    popq %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc

#elif defined(__aarch64__)

.macro jump_through slot
    adrp x16, \slot
    add x16, x16, :lo12:\slot
    ldr x17, [x16]
    br x17
.endm

/* Stores or loads every register that can carry an argument. */
.macro move_arguments instruction
    \instruction x0, x1, [sp, 16]
    \instruction x2, x3, [sp, 32]
    \instruction x4, x5, [sp, 48]
    \instruction x6, x7, [sp, 64]
    \instruction q0, q1, [sp, 80]
    \instruction q2, q3, [sp, 112]
    \instruction q4, q5, [sp, 144]
    \instruction q6, q7, [sp, 176]
.endm

    .text
    .balign 4
first_call:
    .cfi_startproc
    stp x29, x30, [sp, -208]!
    .cfi_def_cfa_offset 208
    .cfi_offset x29, -208
    .cfi_offset x30, -200
    mov x29, sp
    move_arguments stp

    mov x0, x16
    bl shim_target
    mov x17, x0

    move_arguments ldp
    ldp x29, x30, [sp], 208
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x17
    .cfi_endproc

#else
#error "the shim has no trampolines for this processor"
#endif

.macro entry name
    .section .rodata
.Lname_\name:
    .asciz "\name"

    .data
    .balign 8
.Lslot_\name: /* a struct slot */
    .quad first_call, .Lname_\name

    .text
    .balign 16
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    jump_through .Lslot_\name
    .cfi_endproc
    .size \name, . - \name
.endm

#include "entries.inc"

    .section .note.GNU-stack, "", %progbits
