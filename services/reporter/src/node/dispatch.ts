import { runJob } from '../probing/job.ts';
import { type Identity, type Job, type Outcome, runsOnHost } from '../probing/target.ts';
import type { OutsideAddress } from './outside-address.ts';
import type { PodProbe } from './pod-probe.ts';

export interface Senders {
  pod: Pick<PodProbe, 'run'>;
  egress: Pick<OutsideAddress, 'doubt'>;
  loadBalancer: Pick<OutsideAddress, 'doubt'>;
}

/** Runs each job from the side that its kind belongs to, all at once. */
export function dispatch(jobs: Job[], identity: Identity, senders: Senders): Promise<(Outcome | undefined)[]> {
  const podJobs = jobs.filter(({ target }) => !runsOnHost(target.kind));
  const podOutcomes = senders.pod.run(podJobs);

  async function fromHost(job: Job): Promise<Outcome> {
    const outcome = await runJob(job, identity);
    if (job.target.kind === 'load-balancer' && !outcome.passed) senders.loadBalancer.doubt();
    return outcome;
  }

  async function fromPod(job: Job): Promise<Outcome | undefined> {
    // A target that the host cannot reach either is down, and its outage is not this cluster's fault.
    const isControlled = job.target.kind === 'egress' && job.attempts > 1;
    const control = isControlled ? runJob({ ...job, expectPass: false }, identity) : undefined;
    const outcome = (await podOutcomes)[podJobs.indexOf(job)];
    if (outcome?.passed !== false || !control || (await control).passed) return outcome;
    senders.egress.doubt();
    return undefined;
  }

  return Promise.all(jobs.map((job) => (runsOnHost(job.target.kind) ? fromHost(job) : fromPod(job))));
}
