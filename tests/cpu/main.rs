//! Real models on the CPU, behind the simulator.
