; Without an operating system to keep the thread register, the run-time library is asked.
; RUN: llc -mtriple=armv7-none-eabi < %s | grep 'bl.__aeabi_read_tp'
; RUN: llc -mtriple=armv7-linux-gnueabi < %s | grep 'mrc.p15'
; RUN: llc -mtriple=armv7-linux-androideabi29 < %s | grep 'mrc.p15'
; RUN: llc -mtriple=armv7-linux-gnueabi -mattr=-v7 < %s | grep 'bl.__aeabi_read_tp'
; RUN: llc -mtriple=arm-linux-gnueabi -mcpu=cortex-a9 < %s | grep 'mrc.p15'

@own = thread_local global i32 0

define ptr @address() {
  ret ptr @own
}
