// Checks the back ends of this machine. Few programs do, so the code is loaded at the first call.
import type { CheckOptions, CheckReport } from '../types.js';

/** Compares every back end with the reference, and times the standard workloads. Nothing is sent anywhere. */
export async function checkBackends(options: CheckOptions = {}): Promise<CheckReport> {
  return (await import('./checkup.js')).runCheckup(options);
}
