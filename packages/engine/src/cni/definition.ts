import type { Enforcer } from '../policy/index.ts';
import type { ClusterView } from '../view/cluster.ts';
import type { FixTable } from './shared/fixes.ts';
import type { Signs, Workload } from './shared/signs.ts';
import type { Traits } from './shared/traits.ts';
import type { CniAgent, Design, Installation, Mode } from './types.ts';

/** How a CNI was installed. The names of a collected agent win over `usualAgent`. */
export interface Setup {
  install: Installation['install'];
  usualAgent: CniAgent | undefined;
  /** Where this installation goes by a name of its own, as Canal does. */
  title?: string;
  /** The signs of another CNI that does part of the work, so that its files and chains are no leftovers. */
  partner?: Signs;
}

/** All that podpath knows of one CNI. Each has a folder, and a line in `list.ts`. */
export interface CniDefinition {
  /** Its name in data, such as `known-bad-versions.json`. */
  id: string;
  title: string;
  signs: Signs;
  /** `agent` is its Linux DaemonSet or one of its pods, if any was collected. */
  setup(view: ClusterView, agent: Workload | undefined): Setup;
  design(installation: Installation): Design;
  traits(installation: Installation, mode: Mode): Traits;
  /** What it does with policies. It is also asked where it runs beside the CNI that `installation` describes. */
  enforcer(view: ClusterView, installation: Installation): Enforcer;
  fixes: FixTable;
}
