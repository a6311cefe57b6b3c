// The API as an AWS Lambda function, behind API Gateway or a function URL. Lambda freezes a process as soon as it has
// answered, so nothing here is left to a timer.
import { createDuty } from '@podpath/queue';
import { createRuntime, readSharedSettings } from '@podpath/runtime';
import { openStore, recordIngestUp, StateLoader } from '@podpath/store';
import { Hono } from 'hono';
import { handle, type LambdaContext, type LambdaEvent } from 'hono/aws-lambda';
import { serveRoutes } from '../http/serve.ts';
import { reportRoutes } from '../routes/reports.ts';
import { functionCaller } from './call-worker.ts';

/** The schedule calls once a minute, and may be late once. */
const UPTIME_VALID_MS = 150_000;

const settings = readSharedSettings(process.env, 'the Lambda functions');
const runtime = createRuntime(settings);
const { db } = await openStore(settings);
const duty = createDuty(settings.redisUrl, { trouble: (what, err) => runtime.log.warn({ err }, what) });
const callWorker = settings.workerFunction && functionCaller(settings.workerFunction, process.env);

let hasMadeWork = false;

function wake(): void {
  hasMadeWork = true;
}

const services = { ...runtime, db, states: new StateLoader(settings), waker: { wake } };
const reportsOnly = serveRoutes(services, reportRoutes(services));
let wholeApp: Promise<Hono> | undefined;

// Most instances only ever see reports. The first other request loads the whole API, which then takes reports too.
const answer = handle(
  new Hono().all('*', async ({ req, env }) => {
    if (req.path !== '/v1/reports') wholeApp ??= import('../app.ts').then(({ createApp }) => createApp(services));
    return ((await wholeApp) ?? reportsOnly).fetch(req.raw, env);
  }),
);

async function startWorker(): Promise<void> {
  hasMadeWork = false;
  if (!callWorker || !(await duty.claim())) return;
  await callWorker().catch((err: unknown) => runtime.log.warn({ err }, 'cannot call the worker; its schedule will'));
}

export async function handler(event: LambdaEvent | { source: string }, context?: LambdaContext): Promise<unknown> {
  // The schedule shows that reports could be taken even while none arrive, so that a cluster's silence counts.
  if (!('requestContext' in event)) return recordIngestUp(db, runtime.now(), UPTIME_VALID_MS);
  const response = await answer(event, context);
  if (hasMadeWork) await startWorker();
  return response;
}
