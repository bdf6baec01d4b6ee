// Prebuilt libraries name MPICH's C++ and Fortran bindings even where they import nothing from them.
typedef int a_translation_unit_must_declare_something;
