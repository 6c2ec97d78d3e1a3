; A select of floats on a comparison of floats, under each predicate. Each adds its own bit to the result.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [7 x i8] c"%g %g\0A\00"
declare i32 @printf(ptr, ...)

define float @in_float(float %a, float %b) noinline {
  %oeq = fcmp oeq float %a, %b
  %with.oeq = fadd float 0.0, 1.0
  %sum.oeq = select i1 %oeq, float %with.oeq, float 0.0
  %ogt = fcmp ogt float %a, %b
  %with.ogt = fadd float %sum.oeq, 2.0
  %sum.ogt = select i1 %ogt, float %with.ogt, float %sum.oeq
  %oge = fcmp oge float %a, %b
  %with.oge = fadd float %sum.ogt, 4.0
  %sum.oge = select i1 %oge, float %with.oge, float %sum.ogt
  %olt = fcmp olt float %a, %b
  %with.olt = fadd float %sum.oge, 8.0
  %sum.olt = select i1 %olt, float %with.olt, float %sum.oge
  %ole = fcmp ole float %a, %b
  %with.ole = fadd float %sum.olt, 16.0
  %sum.ole = select i1 %ole, float %with.ole, float %sum.olt
  %one = fcmp one float %a, %b
  %with.one = fadd float %sum.ole, 32.0
  %sum.one = select i1 %one, float %with.one, float %sum.ole
  %ord = fcmp ord float %a, %b
  %with.ord = fadd float %sum.one, 64.0
  %sum.ord = select i1 %ord, float %with.ord, float %sum.one
  %ueq = fcmp ueq float %a, %b
  %with.ueq = fadd float %sum.ord, 128.0
  %sum.ueq = select i1 %ueq, float %with.ueq, float %sum.ord
  %ugt = fcmp ugt float %a, %b
  %with.ugt = fadd float %sum.ueq, 256.0
  %sum.ugt = select i1 %ugt, float %with.ugt, float %sum.ueq
  %uge = fcmp uge float %a, %b
  %with.uge = fadd float %sum.ugt, 512.0
  %sum.uge = select i1 %uge, float %with.uge, float %sum.ugt
  %ult = fcmp ult float %a, %b
  %with.ult = fadd float %sum.uge, 1024.0
  %sum.ult = select i1 %ult, float %with.ult, float %sum.uge
  %ule = fcmp ule float %a, %b
  %with.ule = fadd float %sum.ult, 2048.0
  %sum.ule = select i1 %ule, float %with.ule, float %sum.ult
  %une = fcmp une float %a, %b
  %with.une = fadd float %sum.ule, 4096.0
  %sum.une = select i1 %une, float %with.une, float %sum.ule
  %uno = fcmp uno float %a, %b
  %with.uno = fadd float %sum.une, 8192.0
  %sum.uno = select i1 %uno, float %with.uno, float %sum.une
  ret float %sum.uno
}

define double @in_double(double %a, double %b) noinline {
  %oeq = fcmp oeq double %a, %b
  %with.oeq = fadd double 0.0, 1.0
  %sum.oeq = select i1 %oeq, double %with.oeq, double 0.0
  %ogt = fcmp ogt double %a, %b
  %with.ogt = fadd double %sum.oeq, 2.0
  %sum.ogt = select i1 %ogt, double %with.ogt, double %sum.oeq
  %oge = fcmp oge double %a, %b
  %with.oge = fadd double %sum.ogt, 4.0
  %sum.oge = select i1 %oge, double %with.oge, double %sum.ogt
  %olt = fcmp olt double %a, %b
  %with.olt = fadd double %sum.oge, 8.0
  %sum.olt = select i1 %olt, double %with.olt, double %sum.oge
  %ole = fcmp ole double %a, %b
  %with.ole = fadd double %sum.olt, 16.0
  %sum.ole = select i1 %ole, double %with.ole, double %sum.olt
  %one = fcmp one double %a, %b
  %with.one = fadd double %sum.ole, 32.0
  %sum.one = select i1 %one, double %with.one, double %sum.ole
  %ord = fcmp ord double %a, %b
  %with.ord = fadd double %sum.one, 64.0
  %sum.ord = select i1 %ord, double %with.ord, double %sum.one
  %ueq = fcmp ueq double %a, %b
  %with.ueq = fadd double %sum.ord, 128.0
  %sum.ueq = select i1 %ueq, double %with.ueq, double %sum.ord
  %ugt = fcmp ugt double %a, %b
  %with.ugt = fadd double %sum.ueq, 256.0
  %sum.ugt = select i1 %ugt, double %with.ugt, double %sum.ueq
  %uge = fcmp uge double %a, %b
  %with.uge = fadd double %sum.ugt, 512.0
  %sum.uge = select i1 %uge, double %with.uge, double %sum.ugt
  %ult = fcmp ult double %a, %b
  %with.ult = fadd double %sum.uge, 1024.0
  %sum.ult = select i1 %ult, double %with.ult, double %sum.uge
  %ule = fcmp ule double %a, %b
  %with.ule = fadd double %sum.ult, 2048.0
  %sum.ule = select i1 %ule, double %with.ule, double %sum.ult
  %une = fcmp une double %a, %b
  %with.une = fadd double %sum.ule, 4096.0
  %sum.une = select i1 %une, double %with.une, double %sum.ule
  %uno = fcmp uno double %a, %b
  %with.uno = fadd double %sum.une, 8192.0
  %sum.uno = select i1 %uno, double %with.uno, double %sum.une
  ret double %sum.uno
}

define void @show(double %a, double %b) noinline {
  %narrow.a = fptrunc double %a to float
  %narrow.b = fptrunc double %b to float
  %narrow = call float @in_float(float %narrow.a, float %narrow.b)
  %first = fpext float %narrow to double
  %second = call double @in_double(double %a, double %b)
  call i32 (ptr, ...) @printf(ptr @format, double %first, double %second)
  ret void
}

define i32 @main() {
  ; CHECK: 7288 7288
  call void @show(double 1.0, double 2.0)
  ; CHECK-NEXT: 4966 4966
  call void @show(double 2.0, double 1.0)
  ; CHECK-NEXT: 2773 2773
  call void @show(double 0.0, double -0.0)
  ; CHECK-NEXT: 16256 16256
  call void @show(double 0x7FF8000000000000, double 1.0)
  ; CHECK-NEXT: 16256 16256
  call void @show(double 1.0, double 0x7FF8000000000000)
  ret i32 0
}
