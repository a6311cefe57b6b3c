// What the API answers, for its own clients: the command line and the dashboard.
import type { NodeSummary as NodeOutline, PodFigures, PROBES_PASS } from '@podpath/engine';
import type { z } from 'zod';
import type { auditEntrySchema } from './routes/audit.ts';
import type { cliSessionSchema, providerChoiceSchema } from './routes/auth.ts';
import type { availabilitySchema } from './routes/availability.ts';
import type { clusterSchema, registrationSchema } from './routes/clusters.ts';
import type { diagnosisSchema } from './routes/diagnoses.ts';
import type { exceptionSchema } from './routes/exceptions.ts';
import type { fleetSchema } from './routes/fleet.ts';
import type { healthSchema } from './routes/health.ts';
import type { incidentEventSchema } from './routes/incident-history.ts';
import type { incidentDetailSchema, incidentSchema } from './routes/incidents.ts';
import type { keySchema } from './routes/keys.ts';
import type { matrixSchema } from './routes/nodes.ts';
import type { meSchema } from './routes/orgs.ts';
import type { reachSchema } from './routes/reach.ts';
import type { routingSchema } from './routes/routing.ts';
import type { sessionSchema, signInSchema } from './routes/sign-in.ts';
import type { silenceSchema } from './routes/silences.ts';
import type { rotationSchema } from './routes/tokens.ts';
import type { channelSchema, deliverySchema } from './schemas/alerts.ts';

export type {
  Break,
  Finding,
  FixStep,
  Hop,
  Matrix,
  MatrixCell,
  NotChecked,
  Path,
  ProbePath,
  ReachRow,
  StateChange,
  Trace,
  Upgrade,
} from '@podpath/engine';
export type { FleetChange } from './fleet/difference.ts';
export type { Change, Diff, Gate, Performance, Replay, Risk } from './schemas/history.ts';
export type { List, PartialList } from './schemas/paging.ts';

export type NodeSummary = NodeOutline & PodFigures;
export type AuditEntry = z.infer<typeof auditEntrySchema>;
export type Availability = z.infer<typeof availabilitySchema>;
export type Channel = z.infer<typeof channelSchema>;
export type CliSession = z.infer<typeof cliSessionSchema>;
export type Cluster = z.infer<typeof clusterSchema>;
export type Delivery = z.infer<typeof deliverySchema>;
export type Exception = z.infer<typeof exceptionSchema>;
export type FleetDescription = z.infer<typeof fleetSchema>;
export type Diagnosis = z.infer<typeof diagnosisSchema>;
export type Health = z.infer<typeof healthSchema>;
export type Incident = z.infer<typeof incidentSchema>;
export type IncidentDetail = z.infer<typeof incidentDetailSchema>;
export type IncidentEvent = z.infer<typeof incidentEventSchema>;
export type Key = z.infer<typeof keySchema>;
export type MatrixReply = z.infer<typeof matrixSchema>;
export type Me = z.infer<typeof meSchema>;
export type Reach = z.infer<typeof reachSchema>;
export type ProviderChoice = z.infer<typeof providerChoiceSchema>;
export type Registration = z.infer<typeof registrationSchema>;
export type Rotation = z.infer<typeof rotationSchema>;
export type Routing = z.infer<typeof routingSchema>;
export type Session = z.infer<typeof sessionSchema>;
export type SignIn = z.infer<typeof signInSchema>;
export type Silence = z.infer<typeof silenceSchema>;
/** The text of `verify` that most steps of a fix share. */
export type UsualCheck = typeof PROBES_PASS;
