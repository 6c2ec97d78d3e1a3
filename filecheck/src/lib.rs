//! FileCheck, grep and the POSIX regex engine that they share.
