import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { KubeApi } from '../cluster/api.ts';
import { runNodeThrough } from '../node/run.ts';
import { type Environment, readApiEndpoints, readOwnSettings } from '../settings.ts';
import { mailboxPost } from './post.ts';

/** The node reporter of `podpath check`. */
export async function runNodeOfCheck(namespace: string, env: Environment, signal: AbortSignal): Promise<void> {
  const settings = readOwnSettings(env);
  const api = await KubeApi.connect(env);
  api.learnEndpoints(readApiEndpoints(env));
  // The folder is the check's own. What one check noted there must neither sway the next nor stay behind.
  const emptyRunDir = (): void => {
    for (const name of readdirSync(settings.runDir)) rmSync(join(settings.runDir, name), { force: true });
  };
  emptyRunDir();
  // At once, since the reporter's last report may take longer than the pod has left.
  signal.addEventListener('abort', emptyRunDir);
  await runNodeThrough(mailboxPost(api, namespace, settings.node), settings, env, signal);
  emptyRunDir();
}
