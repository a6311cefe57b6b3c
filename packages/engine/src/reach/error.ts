/** A mistake in what was asked. The message is for the person who asked. */
export class ReachError extends Error {
  /** `not-found`: a name matches nothing in the cluster. `invalid`: the question cannot be asked in that way. */
  readonly problem: 'not-found' | 'invalid';

  constructor(problem: ReachError['problem'], message: string) {
    super(message);
    this.name = 'ReachError';
    this.problem = problem;
  }
}
