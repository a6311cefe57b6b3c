import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'yaml';

export const TEMPLATE = join(import.meta.dirname, '../../infra/lambda/template.yaml');

export interface LambdaFunction {
  invoke(event: unknown, timeoutMs?: number): Promise<unknown>;
  close(): void;
}

/** One instance of a function of the template, from a bundle in `folder`. As on Lambda, it is frozen between events. */
export async function startFunction(
  resource: string,
  folder: string,
  env: Record<string, string>,
): Promise<LambdaFunction> {
  const { Handler, Timeout } = parse(readFileSync(TEMPLATE, 'utf8'), { logLevel: 'error' }).Resources[resource]
    .Properties;
  const [file, name] = Handler.split('.');
  const runtime = join(import.meta.dirname, 'lambda-runtime.mjs');
  const child = fork(runtime, [`${join(folder, file)}.js#${name}`], { cwd: folder, env, execArgv: [] });
  const exited = once(child, 'exit').then(() => [{ error: `the ${resource} function exited` }]);

  async function reply(): Promise<unknown> {
    const [{ result, error }] = await Promise.race([once(child, 'message'), exited]);
    child.kill('SIGSTOP');
    if (error) throw new Error(error);
    return result;
  }

  let turn = reply();
  await turn;
  return {
    invoke(event, timeoutMs = Timeout * 1000) {
      const run = (): Promise<unknown> => {
        child.kill('SIGCONT');
        child.send({ event, timeoutMs });
        return reply();
      };
      turn = turn.then(run, run);
      return turn;
    },
    close: () => child.kill('SIGKILL'),
  };
}

export interface Call {
  method: string;
  path: string;
  secret: string;
  body?: unknown;
  gzip?: boolean;
}

function partsOf({ secret, body, gzip }: Call, host: string) {
  const json = body === undefined ? undefined : JSON.stringify(body);
  return {
    headers: { host, authorization: `Bearer ${secret}`, ...(gzip && { 'content-encoding': 'gzip' }) },
    body: gzip ? gzipSync(json).toString('base64') : json,
    isBase64Encoded: gzip === true,
  };
}

function versionTwo(call: Call, domainName: string): object {
  const [rawPath, rawQueryString = ''] = call.path.split('?');
  const http = { method: call.method, path: rawPath, sourceIp: '198.51.100.7' };
  const requestContext = { domainName, http, stage: '$default' };
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    requestContext,
    ...partsOf(call, domainName),
  };
}

export const EVENT_FORMATS: Record<string, (call: Call) => object> = {
  'an HTTP API': (call) => versionTwo(call, 'abc.execute-api.eu-west-1.amazonaws.com'),
  'a function URL': (call) => versionTwo(call, 'abc.lambda-url.eu-west-1.on.aws'),
  'a REST API': (call) => {
    const domainName = 'abc.execute-api.eu-west-1.amazonaws.com';
    const requestContext = { domainName, identity: { sourceIp: '198.51.100.7' }, stage: 'prod' };
    return { httpMethod: call.method, path: call.path, requestContext, ...partsOf(call, domainName) };
  },
};

/** GETs as a browser does, with cookies in place of a key. Each event format carries those, and a query, in its own way. */
export function browserOf(api: LambdaFunction, format: string) {
  return async (address: string, { headers }: RequestInit): Promise<Response> => {
    const { pathname, search, searchParams } = new URL(address, 'https://podpath.test');
    const cookie = new Headers(headers).get('cookie') ?? '';
    const isRest = format === 'a REST API';
    const event = EVENT_FORMATS[format]({ method: 'GET', path: isRest ? pathname : pathname + search, secret: '' });
    const parts = isRest
      ? { headers: { ...event.headers, cookie }, queryStringParameters: Object.fromEntries(searchParams) }
      : { cookies: cookie.split('; ') };
    const reply = await api.invoke({ ...event, ...parts });
    const lists = { ...reply.headers, 'set-cookie': reply.cookies ?? [], ...reply.multiValueHeaders };
    const pairs = Object.entries(lists).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
    return new Response(reply.body, { status: reply.statusCode, headers: pairs });
  };
}
