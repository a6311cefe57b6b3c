/** A number, a date or a random word. Kubernetes makes its random words without vowels. */
const OF_ONE_RUN = /\d|^[bcdfghjklmnpqrstvwxz]{5,}$/;

/**
 * The name that all runs of a job share: `migrate` for `migrate-20300101-x7k2p`. A reporter files such runs under it,
 * and the service finds a run's workload by it.
 */
export function withoutRunSuffix(name: string): string {
  const words = name.split('-');
  const last = words.findLastIndex((word) => !OF_ONE_RUN.test(word));
  return words.slice(0, Math.max(0, last) + 1).join('-');
}
