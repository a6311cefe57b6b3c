// The service answers these paths with the page: a new first segment also goes in VIEWS, in the API's pages/index.ts.
import { createBrowserRouter, Navigate } from 'react-router';
import { ClusterFrame } from './cluster/frame.tsx';
import { ClusterHealth } from './cluster/health.tsx';
import { ClusterNodes } from './cluster/nodes.tsx';
import { Diagnose } from './diagnose/diagnose.tsx';
import { Exceptions } from './exceptions/exceptions.tsx';
import { Fleet } from './fleet/fleet.tsx';
import { IncidentPage } from './incident/incident.tsx';
import { Incidents } from './incident/list.tsx';
import { Silences } from './incident/silences.tsx';
import { Audit } from './people/audit.tsx';
import { People } from './people/people.tsx';
import { ReachPage } from './reach/reach.tsx';
import { AvailabilityReport } from './reports/availability.tsx';
import { RoutingCheck } from './routing/routing.tsx';
import { AddCluster } from './setup/add-cluster.tsx';
import { Channels } from './setup/channels.tsx';
import { Connect } from './setup/connect.tsx';
import { Deliveries } from './setup/deliveries.tsx';
import { SetupFrame } from './setup/frame.tsx';
import { Keys } from './setup/keys.tsx';
import { Crashed, NoSuchPage } from './shell/dead-ends.tsx';
import { Shell } from './shell/shell.tsx';
import { Timeline } from './timeline/timeline.tsx';
import { Loading } from './ui/states.tsx';

export const router = createBrowserRouter([
  {
    Component: Shell,
    ErrorBoundary: Crashed,
    HydrateFallback: Loading,
    children: [
      { index: true, Component: Fleet },
      {
        path: 'clusters/:cluster',
        Component: ClusterFrame,
        children: [
          { index: true, Component: ClusterHealth },
          { path: 'nodes', Component: ClusterNodes },
          { path: 'reach', Component: ReachPage },
          { path: 'timeline', Component: Timeline },
          { path: 'connect', Component: Connect },
        ],
      },
      { path: 'incidents', Component: Incidents },
      { path: 'incidents/:id', Component: IncidentPage },
      { path: 'diagnose', Component: Diagnose },
      { path: 'silences', Component: Silences },
      { path: 'exceptions', Component: Exceptions },
      { path: 'availability', Component: AvailabilityReport },
      {
        path: 'setup',
        Component: SetupFrame,
        children: [
          { index: true, element: <Navigate to="cluster" replace /> },
          { path: 'cluster', Component: AddCluster },
          { path: 'channels', Component: Channels },
          { path: 'routing', Component: RoutingCheck },
          { path: 'deliveries', Component: Deliveries },
          { path: 'keys', Component: Keys },
          { path: 'people', Component: People },
          { path: 'audit', Component: Audit },
        ],
      },
      { path: '*', Component: NoSuchPage },
    ],
  },
]);
