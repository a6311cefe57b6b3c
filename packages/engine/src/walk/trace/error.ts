/** `not-found`: a name matches nothing in the cluster. `invalid`: the question cannot be asked in that way. */
export type TraceProblem = 'not-found' | 'invalid';

/** A mistake in what was asked. The message is for the person who asked. */
export class TraceError extends Error {
  readonly problem: TraceProblem;

  constructor(problem: TraceProblem, message: string) {
    super(message);
    this.name = 'TraceError';
    this.problem = problem;
  }
}
