# A C project that uses what the parent project installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

find_package(gemm8 REQUIRED)
find_package(parent REQUIRED)
add_executable(program main.c)
target_link_libraries(program PRIVATE parent::results)
