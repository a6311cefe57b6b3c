// Which failing probes are left for a rule, once the rules that are deeper have explained theirs.
import type { RuleContext } from '../rules/rule.ts';
import { type ClusterView, distinct, type Probe } from '../view/index.ts';

interface Claimant {
  paths: ReadonlySet<Probe>;
}

type Left = Pick<RuleContext, 'unexplained' | 'unclaimed'>;

export class Claims {
  /** Rules remember their work by list, so one rule gets the very same lists as the last if no claim came between. */
  #last: { claimants: readonly Claimant[]; left: Left };

  readonly #all: Left;

  constructor({ probes }: ClusterView) {
    this.#all = { unexplained: probes.faults, unclaimed: probes.failing };
    this.#last = { claimants: [], left: this.#all };
  }

  /** `isTaken` is true of a failure that is explained, and not merely hidden. */
  of<Deeper extends Claimant>(
    deeper: readonly Deeper[],
    hides: (claimant: Deeper) => boolean,
  ): Left & Pick<RuleContext, 'hidden'> & { isTaken(probe: Probe): boolean } {
    const claimants = deeper.filter(({ paths }) => paths.size > 0);
    const takers = claimants.filter((claimant) => !hides(claimant));
    const isTaken = (probe: Probe): boolean => takers.some(({ paths }) => paths.has(probe));
    const behindHiders = distinct(claimants.filter(hides).flatMap(({ paths }) => [...paths]));
    return { ...this.#leftBy(claimants), hidden: behindHiders.filter((probe) => !isTaken(probe)), isTaken };
  }

  #leftBy(claimants: readonly Claimant[]): Left {
    const last = this.#last.claimants;
    if (claimants.length !== last.length || claimants.some((claimant, index) => claimant !== last[index])) {
      const isFree = (probe: Probe): boolean => !claimants.some(({ paths }) => paths.has(probe));
      const { unexplained, unclaimed } = this.#all;
      this.#last = {
        claimants,
        left: { unexplained: unexplained.filter(isFree), unclaimed: unclaimed.filter(isFree) },
      };
    }
    return this.#last.left;
  }
}
