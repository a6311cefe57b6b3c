import type { Route } from '../http/route.ts';
import type { Services } from '../services.ts';
import { auditRoutes } from './audit.ts';
import { authRoutes } from './auth.ts';
import { availabilityRoutes } from './availability.ts';
import { changeRoutes } from './changes.ts';
import { channelRoutes } from './channels.ts';
import { clusterRoutes } from './clusters.ts';
import { deliveryRoutes } from './deliveries.ts';
import { diagnosisRoutes } from './diagnoses.ts';
import { exceptionRoutes } from './exceptions.ts';
import { fleetRoutes } from './fleet.ts';
import { healthRoutes } from './health.ts';
import { incidentHistoryRoutes } from './incident-history.ts';
import { incidentRoutes } from './incidents.ts';
import { keyRoutes } from './keys.ts';
import { metricRoutes } from './metrics.ts';
import { nodeRoutes } from './nodes.ts';
import { operationRoutes } from './operations.ts';
import { orgRoutes } from './orgs.ts';
import { performanceRoutes } from './performance.ts';
import { reachRoutes } from './reach.ts';
import { replayRoutes } from './replays.ts';
import { reportRoutes } from './reports.ts';
import { routingRoutes } from './routing.ts';
import { ruleRoutes } from './rules.ts';
import { signInRoutes } from './sign-in.ts';
import { silenceRoutes } from './silences.ts';
import { tokenRoutes } from './tokens.ts';
import { traceRoutes } from './trace.ts';
import { upgradeRoutes } from './upgrades.ts';

export function createRoutes(services: Services): Route[] {
  return [
    ...reportRoutes(services),
    ...operationRoutes,
    ...orgRoutes,
    ...keyRoutes,
    ...authRoutes(services),
    ...signInRoutes,
    ...auditRoutes,
    ...clusterRoutes,
    ...tokenRoutes,
    ...healthRoutes(),
    ...nodeRoutes(),
    ...traceRoutes(),
    ...reachRoutes(),
    ...changeRoutes(),
    ...upgradeRoutes(),
    ...performanceRoutes,
    ...replayRoutes,
    ...incidentRoutes,
    ...incidentHistoryRoutes,
    ...ruleRoutes,
    ...diagnosisRoutes(),
    ...metricRoutes(),
    ...channelRoutes,
    ...silenceRoutes,
    ...deliveryRoutes,
    ...routingRoutes,
    ...exceptionRoutes,
    ...fleetRoutes,
    ...availabilityRoutes,
  ];
}
