AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: podpath on AWS Lambda, with a Postgres and a Redis that you supply. Run `npm run bundle:lambda` first.

Parameters:
  SecretId:
    Type: String
    Description: >-
      The name or ARN of a Secrets Manager secret whose JSON has the keys DATABASE_URL, REDIS_URL, PODPATH_ADMIN_KEY and
      PODPATH_ENCRYPTION_KEYS.
  PublicUrl:
    Type: String
    Default: ""
    AllowedPattern: "^(https://.+)?$"
    Description: The address in alerts' links and in install commands. Your own domain, or the ApiUrl output.
  ReporterChart:
    Type: String
    Default: ""
    Description: The oci:// address of the reporters' chart, for install commands.
  ReporterImage:
    Type: String
    Default: ""
    Description: The reporters' image, for install commands.
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Private subnets that reach Postgres and Redis, and the internet by a NAT gateway.
  SecurityGroupIds:
    Type: List<AWS::EC2::SecurityGroup::Id>
    Description: Groups that Postgres and Redis admit.
  ApiConcurrency:
    Type: Number
    Default: 50
    MinValue: 0
    Description: >-
      The most API instances at once. Each holds up to 2 connections to Postgres. 0 reserves none and sets no limit, for
      an account whose concurrency quota is too low to reserve any.
  WorkerConcurrency:
    Type: Number
    Default: 4
    MinValue: 0
    Description: The most workers at once. Each holds up to 10 connections to Postgres. 0 reserves none and sets no limit.
  WorkerMemory:
    Type: Number
    Default: 1769
    MinValue: 512
    Description: In MB. Lambda gives one whole core at 1769.

# To Lambda, a reservation of 0 stops the function, so 0 leaves the property out.
Conditions:
  ReserveForApi: !Not [!Equals [!Ref ApiConcurrency, "0"]]
  ReserveForWorker: !Not [!Equals [!Ref WorkerConcurrency, "0"]]

Globals:
  Function:
    CodeUri: ../../build/lambda
    Runtime: nodejs24.x
    Architectures: [arm64]
    VpcConfig:
      SubnetIds: !Ref SubnetIds
      SecurityGroupIds: !Ref SecurityGroupIds
    Environment:
      Variables:
        DATABASE_URL: !Sub "{{resolve:secretsmanager:${SecretId}:SecretString:DATABASE_URL}}"
        REDIS_URL: !Sub "{{resolve:secretsmanager:${SecretId}:SecretString:REDIS_URL}}"
        PODPATH_ENCRYPTION_KEYS: !Sub "{{resolve:secretsmanager:${SecretId}:SecretString:PODPATH_ENCRYPTION_KEYS}}"
        PODPATH_PUBLIC_URL: !Ref PublicUrl

Resources:
  Api:
    Type: AWS::Serverless::Function
    Properties:
      Handler: api.handler
      MemorySize: 1024
      Timeout: 29
      ReservedConcurrentExecutions: !If [ReserveForApi, !Ref ApiConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          PODPATH_REPORTER_CHART: !Ref ReporterChart
          PODPATH_REPORTER_IMAGE: !Ref ReporterImage
          PODPATH_WORKER_FUNCTION: !Ref Worker
          PODPATH_DATABASE_CONNECTIONS: "2"
      Policies:
        - LambdaInvokePolicy:
            FunctionName: !Ref Worker
      Events:
        Http:
          Type: HttpApi
        Uptime:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Description: Records that reports can be taken, so that a cluster's silence counts.

  Worker:
    Type: AWS::Serverless::Function
    Properties:
      Handler: workers.work
      MemorySize: !Ref WorkerMemory
      # It stops 12 s early. That leaves over a minute, so under steady load the next scheduled run overlaps this one.
      Timeout: 90
      ReservedConcurrentExecutions: !If [ReserveForWorker, !Ref WorkerConcurrency, !Ref AWS::NoValue]
      # A call is only a hint to look at Postgres: a late or repeated one is worth nothing.
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 60
        MaximumRetryAttempts: 0
      Events:
        Timers:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Description: Ends grace periods, and sends reminders and later retries.

  Migrate:
    Type: AWS::Serverless::Function
    Properties:
      Handler: workers.migrate
      MemorySize: 512
      Timeout: 900
      Environment:
        Variables:
          PODPATH_ADMIN_KEY: !Sub "{{resolve:secretsmanager:${SecretId}:SecretString:PODPATH_ADMIN_KEY}}"

Outputs:
  ApiUrl:
    Description: PODPATH_URL, for reporters and the command line.
    Value: !Sub "https://${ServerlessHttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}"
  MigrateFunction:
    Description: Invoke this after each deployment.
    Value: !Ref Migrate
