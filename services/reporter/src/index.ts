export { type CaptureOptions, capture } from './capture.ts';
export { dryRun, type ProgramName, runProgram } from './programs.ts';
