export { stateOfCapture } from './convert.ts';
export { CaptureError } from './files.ts';
export type { CapturedNode } from './node-folder.ts';
export { type PolicyFile, readPolicyFile } from './policy-file.ts';
export { type Capture, readCapture, readCaptureInSteps } from './read.ts';
export { CaptureReports, captureToReports } from './reports.ts';
