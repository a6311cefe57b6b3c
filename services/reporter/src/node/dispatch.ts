import { runJob } from '../probing/job.ts';
import { type Identity, type Job, type Outcome, runsOnHost } from '../probing/target.ts';
import { runTrain, type Train, type TrainCounts } from '../probing/train.ts';
import type { OutsideAddress } from './outside-address.ts';
import type { PodProbe } from './pod-probe.ts';

const CONTROL_ATTEMPTS = 5;

export interface Senders {
  pod: Pick<PodProbe, 'run' | 'count'>;
  egress: Pick<OutsideAddress, 'doubt'>;
  loadBalancer: Pick<OutsideAddress, 'doubt'>;
}

/** Runs each job from the side that its kind belongs to, all at once. */
export function dispatch(
  jobs: Job[],
  identity: Identity,
  senders: Senders,
  earlyAfterMs?: number,
): Promise<Outcome | undefined>[] {
  const podJobs = jobs.filter(({ target }) => !runsOnHost(target.kind));
  const podOutcomes = senders.pod.run(podJobs, earlyAfterMs);

  async function fromHost(job: Job): Promise<Outcome> {
    const outcome = await runJob(job, identity);
    if (job.target.kind === 'load-balancer' && !outcome.passed) senders.loadBalancer.doubt();
    return outcome;
  }

  async function fromPod(job: Job): Promise<Outcome | undefined> {
    // A target that the host cannot reach either is down, and its outage is not this cluster's fault.
    const isControlled = job.target.kind === 'egress' && job.attempts > 1;
    const control = isControlled
      ? runJob({ ...job, attempts: CONTROL_ATTEMPTS, expectPass: false }, identity)
      : undefined;
    const outcome = await podOutcomes[podJobs.indexOf(job)];
    if (outcome?.passed !== false || !control || (await control).passed) return outcome;
    senders.egress.doubt();
    return undefined;
  }

  return jobs.map((job) => (runsOnHost(job.target.kind) ? fromHost(job) : fromPod(job)));
}

/** The same for trains. One from a pod probe that went away has no counts. */
export function dispatchTrains(
  trains: Train[],
  identity: Identity,
  { pod }: Senders,
): Promise<(TrainCounts | undefined)[]> {
  const podTrains = trains.filter(({ target }) => !runsOnHost(target.kind));
  const podCounts = pod.count(podTrains);
  return Promise.all(
    trains.map(async (train) =>
      runsOnHost(train.target.kind) ? runTrain(train, identity) : (await podCounts)[podTrains.indexOf(train)],
    ),
  );
}
