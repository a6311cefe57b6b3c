// The workers and the migration as AWS Lambda functions.
import { setTimeout as sleep } from 'node:timers/promises';
import { createDuty, DUTY_MS, drain } from '@podpath/queue';
import { createRuntime, readSharedSettings } from '@podpath/runtime';
import { ensureFirstOrg, openStore, StateLoader } from '@podpath/store';
import { createHandlers, observeQueue, sendHeartbeat } from './index.ts';

/** Left for jobs to stop and commit. One that Lambda cuts off all the same is taken over when its lease ends. */
const WIND_DOWN_MS = 12_000;

interface LambdaContext {
  getRemainingTimeInMillis(): number;
}

const settings = readSharedSettings(process.env, 'the Lambda functions');
const store = await openStore(settings);
const services = { ...createRuntime(settings), db: store.db, states: new StateLoader(settings) };
const observer = observeQueue(services);
const handlers = createHandlers(services);
const duty = createDuty(settings.redisUrl, observer);

/** Does what is due. The API calls it after a change, and a schedule calls it each minute for timers. */
export async function work(event: { source?: string } | null, context: LambdaContext): Promise<{ finished: boolean }> {
  const remaining = context.getRemainingTimeInMillis();
  const deadline = Date.now() + remaining - Math.min(WIND_DOWN_MS, remaining / 2);
  const drainAll = (): Promise<{ finished: boolean }> => drain({ handlers, observer, deadline });

  if (event?.source === 'aws.events') await sendHeartbeat(services, handlers);
  await duty.hold(drainAll);
  // Reports that arrive until the mark lapses call no worker of their own.
  await sleep(Math.max(0, Math.min(DUTY_MS, deadline - Date.now())));
  return drainAll();
}

/** Brings the schema up to date, and makes the first organisation. */
export async function migrate(): Promise<{ migrated: true }> {
  // A key made here could only be shown in a reply or a log.
  if (!settings.adminKey) throw new Error('PODPATH_ADMIN_KEY should be set for the migration function');
  await store.migrate();
  await ensureFirstOrg(services, settings.adminKey);
  return { migrated: true };
}
