// The part of a recipe that follows x through the epilogue: backwards for the magnitude that each
// step wants, then forwards to draw the operands.
#pragma once

#include "bench/driver/data/recipe.hpp"

namespace gemm8::driver {

// The magnitude that x should have before the bias; infinite if any will do.
double wanted_before_epilogue(const Case& c);
// What a scale that is free to choose should aim at.
double aim_for(double wanted, const Case& c);
// Fills in everything from the bias on, for an x of this magnitude.
void choose_epilogue(const Case& c, double magnitude, Recipe& recipe);

// A scale is free if the driver draws it and its type can hold any magnitude.
bool is_free(const Operand& scale);
double magnitude_of_bound(const Operand& scale);
Draw scale_near(const Operand& scale, double magnitude);
Draw addend_for(gemm8_type type, std::optional<double> value, double magnitude);

}  // namespace gemm8::driver
