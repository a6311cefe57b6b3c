// Reporters name workloads by this, and the engine finds a pod's workload by it.

/** Kubernetes writes its hashes without vowels, so that they spell no words. */
const REVISION_SUFFIX = /-[bcdfghjklmnpqrstvwxz2-9]{5,10}$/;
/** A CronJob names each Job after the minute for which it was scheduled. */
const SCHEDULE_SUFFIX = /-\d{8,10}$/;

export interface Controller {
  kind: string;
  name: string;
}

/** The workload of a pod with this name and owner. The owner's own owner is known from how it was named. */
export function controllerOf(podName: string, owner: Controller | undefined): Controller {
  // A static pod is owned by its node.
  if (!owner || owner.kind === 'Node') return { kind: 'Pod', name: podName };
  if (owner.kind === 'ReplicaSet' && REVISION_SUFFIX.test(owner.name)) {
    return { kind: 'Deployment', name: owner.name.replace(REVISION_SUFFIX, '') };
  }
  if (owner.kind === 'Job' && SCHEDULE_SUFFIX.test(owner.name)) {
    return { kind: 'CronJob', name: owner.name.replace(SCHEDULE_SUFFIX, '') };
  }
  return owner;
}
