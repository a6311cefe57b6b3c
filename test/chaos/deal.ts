import type { Blow } from './blows.ts';
import type { Injected } from './ledger.ts';
import type { Run } from './run.ts';

export interface Script {
  blows: Blow[];
  /** Whether the next blow lands as soon as every part runs again, without waiting for the alert. */
  isHurried: boolean;
  tell(line: string): void;
}

/** Deals the blows in turn. A fault is repaired during the next blow, so that resolutions meet trouble too. */
export async function deal(run: Run, { blows, isHurried, tell }: Script): Promise<void> {
  const alerted: Injected[] = [];
  const repairAlerted = (): void => {
    for (const fault of alerted.splice(0)) run.repair(fault);
  };

  async function land(blow: Blow, restored: () => void): Promise<void> {
    const cluster = run.unharmedCluster();
    const faults: Injected[] = [];
    const bait = (): Injected => {
      repairAlerted();
      faults.push(run.inject(cluster));
      return faults[0];
    };
    const account = await blow({ run, cluster, bait, restored });
    restored();
    await run.untilAlerted(faults[0]);
    alerted.push(faults[0]);
    tell(`${account} (${faults[0].rule})`);
  }

  const landings: Promise<void>[] = [];
  for (const blow of blows) {
    const restored = new Promise<void>((resolve) => landings.push(land(blow, resolve)));
    await Promise.race([Promise.all(landings), ...(isHurried ? [restored] : [])]);
  }
  await Promise.all(landings);
  repairAlerted();
  await run.calm();
  await run.untilHealthy();
}
