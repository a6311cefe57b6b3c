import { reportReplySchema, reportSchema } from '@podpath/snapshot/schema';
import { withRightOfWay } from '@podpath/store';
import { REPORT_LIMITS } from '../http/limits.ts';
import { remoteAddressOf } from '../http/remote-address.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { Ingest } from '../ingest/ingest.ts';
import type { Services } from '../services.ts';

export function reportRoutes(services: Services): Route[] {
  const ingest = new Ingest(services);
  const send = defineRoute({
    id: 'sendReport',
    method: 'post',
    path: '/v1/reports',
    summary: "Send a reporter's changes, or a capture",
    description: 'The reporters and `podpath push` call this. The body may be gzip, with `Content-Encoding: gzip`.',
    permission: 'report',
    body: reportSchema,
    bodyLimits: REPORT_LIMITS,
    invalidBody: 'invalid-report',
    response: reportReplySchema,
    problems: [
      'invalid-report',
      'time-not-kept',
      'chunks-missing',
      'state-unknown',
      'cluster-mismatch',
      'too-many-nodes',
    ],
    handle: ({ ctx, credential, body, http }) =>
      withRightOfWay(credential.cluster.id, () =>
        ingest.receive(ctx, credential.cluster, body, remoteAddressOf(http, services.settings.trustedProxies)),
      ),
  });
  return [send];
}
