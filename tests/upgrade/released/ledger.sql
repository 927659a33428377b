BEGIN TRANSACTION;
CREATE TABLE agents (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    model TEXT,
    capabilities JSON TEXT NOT NULL DEFAULT '[]',
    worktree TEXT,
    inferred INTEGER NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "agents" VALUES(1,'agt_79f5b869b9ab','stripe',NULL,'[]','/tmp/foremerge-release/stripe',1,'2027-01-02T11:28:18.605Z');
INSERT INTO "agents" VALUES(2,'agt_dd4f11cb78f7','paypal',NULL,'[]','/tmp/foremerge-release/paypal',1,'2027-01-02T11:28:18.730Z');
INSERT INTO "agents" VALUES(3,'agt_afe633afb3d0','accepted',NULL,'[]','/tmp/foremerge-release/accepted',1,'2027-01-02T11:28:19.102Z');
INSERT INTO "agents" VALUES(4,'agt_e880e9202c5f','overridden',NULL,'[]','/tmp/foremerge-release/overridden',1,'2027-01-02T11:28:19.403Z');
INSERT INTO "agents" VALUES(5,'agt_b755e32f8b7a','delivered',NULL,'[]','/tmp/foremerge-release/delivered',1,'2027-01-02T11:28:20.183Z');
INSERT INTO "agents" VALUES(6,'agt_9952ee897fa9','shop-agent-search',NULL,'[]','/tmp/foremerge-release/shop-agent-search',1,'2027-01-02T11:28:20.990Z');
CREATE TABLE assessments (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    intent_id TEXT NOT NULL REFERENCES intents (id),
    related_intent_id TEXT NOT NULL REFERENCES intents (id),
    verdict TEXT NOT NULL,
    rationale TEXT NOT NULL,
    action TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE TABLE changesets (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    intent_id TEXT NOT NULL REFERENCES intents (id),
    status TEXT NOT NULL,
    summary TEXT NOT NULL,
    git_ref TEXT NOT NULL,
    base_ref TEXT,
    fingerprint TEXT NOT NULL,
    branch TEXT,
    worktree TEXT NOT NULL,
    files JSON TEXT NOT NULL,
    agent_id TEXT,
    task_id TEXT,
    symbols JSON TEXT NOT NULL DEFAULT '[]',
    contracts JSON TEXT NOT NULL DEFAULT '[]',
    dependencies JSON TEXT NOT NULL DEFAULT '[]',
    tests JSON TEXT NOT NULL DEFAULT '[]',
    decisions JSON TEXT NOT NULL DEFAULT '[]',
    provenance JSON TEXT NOT NULL DEFAULT '{}',
    supersedes_changeset_id TEXT,
    accepted_commit TEXT,
    acceptance_verification TEXT,
    acceptance_reason TEXT,
    verification_id TEXT,
    override JSON TEXT,
    integration_commit TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
INSERT INTO "changesets" VALUES(1,'chg_718d21458a6b','int_d90d52e6a4ad','ACCEPTED','Work in accepted','3aa5d587970aa9eaf1370edda22bf5f5f4d57c93','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','4447ec8e330c3db65d2fe414b3a32fd7b76ff296','accepted','/tmp/foremerge-release/accepted','["accepted.txt"]','agt_afe633afb3d0','tsk_d474c598d802','[]','[]','[]','[]','[]','{}',NULL,'3aa5d587970aa9eaf1370edda22bf5f5f4d57c93','VERIFIED',NULL,'ver_420b950181a7',NULL,NULL,'2027-01-02T11:28:19.094Z','2027-01-02T11:28:19.844Z');
INSERT INTO "changesets" VALUES(2,'chg_c0848a4d5522','int_daffdb970cf6','ACCEPTED','Work in overridden','ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','d76b80b8b369a04fd5ee0eb635fe14035c075a6f','overridden','/tmp/foremerge-release/overridden','["state.txt"]','agt_e880e9202c5f','tsk_e9ce27a3c069','[]','[]','[]','[]','[]','{}',NULL,'ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c','FAILED','check-failed','ver_ca1568be7bf5','{"reason": "The check is wrong", "flags": ["allow_failed"], "checks": ["test"]}',NULL,'2027-01-02T11:28:19.396Z','2027-01-02T11:28:20.043Z');
INSERT INTO "changesets" VALUES(3,'chg_a09e0bc8d564','int_2e3dabafdeaa','PROVISIONAL','Work in stripe','bf2b30878ac07d57ffc7ebb0303694622d6148c7','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','0c92ceca8595b29377358cb27decea84ea673cc4','stripe','/tmp/foremerge-release/stripe','["ci/deploy.txt"]','agt_79f5b869b9ab','tsk_4f7c2cf69916','[]','[]','[]','[]','[]','{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2027-01-02T11:28:19.608Z','2027-01-02T11:28:19.608Z');
INSERT INTO "changesets" VALUES(4,'chg_74a59680d582','int_5f874cde58e3','DELIVERED','Work in delivered','265fb3f79c5d001f87f1faa3214462784a163275','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','156ea326821cc5b6fcec0cef66e68d75df68d83c','delivered','/tmp/foremerge-release/delivered','["delivered.txt"]','agt_b755e32f8b7a','tsk_c8baec60d438','[]','[]','[]','[]','[]','{}',NULL,'265fb3f79c5d001f87f1faa3214462784a163275','VERIFIED',NULL,'ver_a934b24edc80',NULL,'315702aa850ce5bd8aa1df6073408749664f8d53','2027-01-02T11:28:20.180Z','2027-01-02T11:28:20.744Z');
CREATE TABLE check_runs (
    seq INTEGER PRIMARY KEY,
    verification_id TEXT NOT NULL,
    name TEXT NOT NULL,
    key TEXT,
    key_parts JSON TEXT NOT NULL,
    undeclared JSON TEXT NOT NULL,
    passed INTEGER NOT NULL,
    clean INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    log TEXT,
    worktree TEXT NOT NULL,
    at TEXT NOT NULL
);
INSERT INTO "check_runs" VALUES(1,'ver_b83b7e14e99d','build','b9c92745369c0ceec0afef418bcbfec1','{"files": "484fd11c58fccc56a2b238794f63df57", "definition": "a2d77591ec3efa4a0bd7edeabf65be70", "environment": "ba9f05adc9dab8aaeac54814e7ae05d5", "program": "0aa969e4cea05b4165b234017fdf5def", "dependencies": "919cdddf8dcba411c55606571d1b653d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819"}','{".env": "255ff1e8d70dcc71"}',1,0,2,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-1-build.log','/tmp/foremerge-release/accepted','2027-01-02T11:28:19.178Z');
INSERT INTO "check_runs" VALUES(2,'ver_b83b7e14e99d','test','b4f739b2af291394f47ff87d16f62a7c','{"files": "a3bda13508ea15f27f2bc4e15686e846", "definition": "5d5deb111be909380f4a1b90915b4d02", "environment": "828f4b3b2774c84415704789fd92dc6c", "program": "a951d51df9d26623ee098f0c08d78fdc", "dependencies": "b7466b365d62d1a18e481bff6b4c353d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819", "earlier checks": "a7d91d89b51c9d8991bd4658a0284284"}','{}',1,0,4,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-2-test.log','/tmp/foremerge-release/accepted','2027-01-02T11:28:19.178Z');
INSERT INTO "check_runs" VALUES(3,'ver_b74f7733c01d','build','371a6131eebaa60300251978fe2af8ee','{"files": "63a544db6a1b9a9f5b646a03573447f2", "definition": "a2d77591ec3efa4a0bd7edeabf65be70", "environment": "ba9f05adc9dab8aaeac54814e7ae05d5", "program": "0aa969e4cea05b4165b234017fdf5def", "dependencies": "919cdddf8dcba411c55606571d1b653d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819"}','{".env": "255ff1e8d70dcc71"}',1,0,2,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b74f7733c01d-1-build.log','/tmp/foremerge-release/overridden','2027-01-02T11:28:19.482Z');
INSERT INTO "check_runs" VALUES(4,'ver_b74f7733c01d','test','446cfe9c52d75f5938e649e5e6f67ce3','{"files": "97baf2b31cf73e9027888adc464086c2", "definition": "5d5deb111be909380f4a1b90915b4d02", "environment": "828f4b3b2774c84415704789fd92dc6c", "program": "a951d51df9d26623ee098f0c08d78fdc", "dependencies": "b7466b365d62d1a18e481bff6b4c353d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819", "earlier checks": "d0e902f72423cd9f03405fb7bc3929ab"}','{}',0,0,4,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b74f7733c01d-2-test.log','/tmp/foremerge-release/overridden','2027-01-02T11:28:19.482Z');
INSERT INTO "check_runs" VALUES(5,'ver_0901f77e7a6f','build','c98d124d6a0d3a4c6efc82ae3e5a790b','{"files": "f7ae07956607d597d887710de575a4c6", "definition": "a2d77591ec3efa4a0bd7edeabf65be70", "environment": "ba9f05adc9dab8aaeac54814e7ae05d5", "program": "0aa969e4cea05b4165b234017fdf5def", "dependencies": "919cdddf8dcba411c55606571d1b653d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819"}','{".env": "255ff1e8d70dcc71"}',1,0,2,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_0901f77e7a6f-1-build.log','/tmp/foremerge-release/stripe','2027-01-02T11:28:19.693Z');
INSERT INTO "check_runs" VALUES(6,'ver_0901f77e7a6f','test','ddaa8b20381d25e76aa852ee5d1d8b47','{"files": "9bcdedc6766e47079b0cf4f42622d6df", "definition": "5d5deb111be909380f4a1b90915b4d02", "environment": "828f4b3b2774c84415704789fd92dc6c", "program": "a951d51df9d26623ee098f0c08d78fdc", "dependencies": "b7466b365d62d1a18e481bff6b4c353d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819", "earlier checks": "ae8d30f6d6591bdf15ef5c1429a8d4eb"}','{}',1,0,4,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_0901f77e7a6f-2-test.log','/tmp/foremerge-release/stripe','2027-01-02T11:28:19.693Z');
INSERT INTO "check_runs" VALUES(7,'ver_ca1568be7bf5','build','371a6131eebaa60300251978fe2af8ee','{"files": "63a544db6a1b9a9f5b646a03573447f2", "definition": "a2d77591ec3efa4a0bd7edeabf65be70", "environment": "ba9f05adc9dab8aaeac54814e7ae05d5", "program": "0aa969e4cea05b4165b234017fdf5def", "dependencies": "919cdddf8dcba411c55606571d1b653d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819"}','{".env": "255ff1e8d70dcc71"}',1,0,2,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_ca1568be7bf5-1-build.log','/tmp/foremerge-release/overridden','2027-01-02T11:28:20.039Z');
INSERT INTO "check_runs" VALUES(8,'ver_ca1568be7bf5','test','446cfe9c52d75f5938e649e5e6f67ce3','{"files": "97baf2b31cf73e9027888adc464086c2", "definition": "5d5deb111be909380f4a1b90915b4d02", "environment": "828f4b3b2774c84415704789fd92dc6c", "program": "a951d51df9d26623ee098f0c08d78fdc", "dependencies": "b7466b365d62d1a18e481bff6b4c353d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819", "earlier checks": "d0e902f72423cd9f03405fb7bc3929ab"}','{}',0,0,4,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_ca1568be7bf5-2-test.log','/tmp/foremerge-release/overridden','2027-01-02T11:28:20.039Z');
INSERT INTO "check_runs" VALUES(9,'ver_a934b24edc80','build','f7c165e2324143c4c30a55e80119b03d','{"files": "56d605f76b21b815dbdafd5dc7938a3f", "definition": "a2d77591ec3efa4a0bd7edeabf65be70", "environment": "ba9f05adc9dab8aaeac54814e7ae05d5", "program": "0aa969e4cea05b4165b234017fdf5def", "dependencies": "919cdddf8dcba411c55606571d1b653d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819"}','{".env": "255ff1e8d70dcc71"}',1,0,2,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_a934b24edc80-1-build.log','/tmp/foremerge-release/delivered','2027-01-02T11:28:20.292Z');
INSERT INTO "check_runs" VALUES(10,'ver_a934b24edc80','test','f2f1d4a0df4678222503e607df8be865','{"files": "16ec4ca4cd2da3272ab765f6c01a605e", "definition": "5d5deb111be909380f4a1b90915b4d02", "environment": "828f4b3b2774c84415704789fd92dc6c", "program": "a951d51df9d26623ee098f0c08d78fdc", "dependencies": "b7466b365d62d1a18e481bff6b4c353d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819", "earlier checks": "d87c5b189f1eb1c8921e75f7d2c06705"}','{}',1,0,4,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_a934b24edc80-2-test.log','/tmp/foremerge-release/delivered','2027-01-02T11:28:20.292Z');
INSERT INTO "check_runs" VALUES(11,'ver_bfab515805bb','build','18644236f389010c47789bf7f1588a80','{"files": "9a95b04aab5e8306a6207e459e49be7b", "definition": "a2d77591ec3efa4a0bd7edeabf65be70", "environment": "ba9f05adc9dab8aaeac54814e7ae05d5", "program": "0aa969e4cea05b4165b234017fdf5def", "dependencies": "919cdddf8dcba411c55606571d1b653d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819"}','{".env": "255ff1e8d70dcc71"}',1,1,2,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_bfab515805bb-1-build.log','/tmp/foremerge-release/home/.cache/foremerge/checkouts/3837bcfec4ba/shop','2027-01-02T11:28:20.685Z');
INSERT INTO "check_runs" VALUES(12,'ver_bfab515805bb','test','5e087cf7ac9f5751202ff52c50c316b5','{"files": "9a95b04aab5e8306a6207e459e49be7b", "definition": "5d5deb111be909380f4a1b90915b4d02", "environment": "828f4b3b2774c84415704789fd92dc6c", "program": "a951d51df9d26623ee098f0c08d78fdc", "dependencies": "b7466b365d62d1a18e481bff6b4c353d", "ignored files": "4b98a8b4aac0e6e8eac2869c36b1e819", "earlier checks": "7d5d89957b5c044f17318bce656861b6"}','{}',1,1,4,'/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_bfab515805bb-2-test.log','/tmp/foremerge-release/home/.cache/foremerge/checkouts/3837bcfec4ba/shop','2027-01-02T11:28:20.685Z');
CREATE TABLE claims (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    intent_id TEXT NOT NULL REFERENCES intents (id),
    scope JSON TEXT NOT NULL,
    stem TEXT NOT NULL,
    reason TEXT,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL
);
INSERT INTO "claims" VALUES(1,'clm_9e367a9e8e6f','agt_79f5b869b9ab','int_2e3dabafdeaa','{"kind": "symbol", "key": "PaymentService"}','symbolpaymentservice/',NULL,'2027-01-02T11:28:18.857Z','2027-01-02T12:28:18.855Z');
CREATE TABLE conflicts (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    identity TEXT NOT NULL UNIQUE, -- the kind and the two intents, in a fixed order
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    score REAL NOT NULL,
    source_intent_id TEXT NOT NULL REFERENCES intents (id),
    target_intent_id TEXT REFERENCES intents (id),
    scope JSON TEXT,
    explanation TEXT NOT NULL,
    suggestion TEXT NOT NULL,
    evidence JSON TEXT NOT NULL,
    causes JSON TEXT NOT NULL, -- a resolution settles these, and no others
    status TEXT NOT NULL,
    previously_settled INTEGER NOT NULL DEFAULT 0,
    decision JSON TEXT,
    expires_at TEXT,
    detected_at TEXT NOT NULL
);
INSERT INTO "conflicts" VALUES(1,'cfl_f5d44263bafb','destructive_vs_additive int_2e3dabafdeaa int_6eb1cc152926','destructive_vs_additive','HIGH',1.0,'int_6eb1cc152926','int_2e3dabafdeaa','{"kind": "symbol", "key": "PaymentService"}','stripe plans to replace symbol:PaymentService, and paypal plans to extend symbol:PaymentService.','Agree on a stable PaymentProvider abstraction first: stripe then changes PaymentService behind it, and paypal builds against it.','{"rule": "FM-C001", "overlaps": [{"severity": "HIGH", "match": "exact", "sides": [{"intent_id": "int_2e3dabafdeaa", "agent": "stripe", "scope": "symbol:PaymentService", "operation": "replace", "observed_at": null}, {"intent_id": "int_6eb1cc152926", "agent": "paypal", "scope": "symbol:PaymentService", "operation": "extend", "observed_at": null}]}]}','["HIGH int_2e3dabafdeaa symbol:paymentservice", "HIGH int_6eb1cc152926 symbol:paymentservice"]','OPEN',0,NULL,NULL,'2027-01-02T11:28:18.732Z');
CREATE TABLE detections (
    seq INTEGER PRIMARY KEY,
    conflict_id TEXT NOT NULL REFERENCES conflicts (id),
    severity TEXT NOT NULL,
    explanation TEXT NOT NULL,
    evidence JSON TEXT NOT NULL,
    detected_at TEXT NOT NULL
);
INSERT INTO "detections" VALUES(1,'cfl_f5d44263bafb','HIGH','stripe plans to replace symbol:PaymentService, and paypal plans to extend symbol:PaymentService.','{"rule": "FM-C001", "overlaps": [{"severity": "HIGH", "match": "exact", "sides": [{"intent_id": "int_2e3dabafdeaa", "agent": "stripe", "scope": "symbol:PaymentService", "operation": "replace", "observed_at": null}, {"intent_id": "int_6eb1cc152926", "agent": "paypal", "scope": "symbol:PaymentService", "operation": "extend", "observed_at": null}]}]}','2027-01-02T11:28:18.732Z');
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    payload JSON TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,'2027-01-02T11:28:18.605Z','agent.inferred','agt_79f5b869b9ab','{"name": "stripe", "worktree": "/tmp/foremerge-release/stripe"}','4c61bebb05985cd27e6f07763a5b43b4aed87f8de350b8c0b546eeeb4fadded8');
INSERT INTO "events" VALUES(2,'2027-01-02T11:28:18.606Z','intent.placed','int_2e3dabafdeaa','{"worktree": "/tmp/foremerge-release/stripe", "branch": "stripe"}','1f0c9db64fa2f777809ee0bffa467694582d0dcb328a9b0a044ae9997f3165d8');
INSERT INTO "events" VALUES(3,'2027-01-02T11:28:18.606Z','intent.published','int_2e3dabafdeaa','{"summary": "Move to Stripe", "scopes": [{"kind": "symbol", "key": "PaymentService", "operation": "replace", "inferred": false}], "depends_on": [], "rationale": null, "metadata": {}, "task": "stripe", "task_id": "tsk_4f7c2cf69916", "agent_id": "agt_79f5b869b9ab", "inferred": false}','1d7381ece905f7a49ccb56f2657d5fd8010136b1e761fd2a76565502335ca922');
INSERT INTO "events" VALUES(4,'2027-01-02T11:28:18.731Z','agent.inferred','agt_dd4f11cb78f7','{"name": "paypal", "worktree": "/tmp/foremerge-release/paypal"}','01185c1a17f1a6936b4a25b432959ef44c2072a8970b428fb504d30afe82352d');
INSERT INTO "events" VALUES(5,'2027-01-02T11:28:18.731Z','intent.placed','int_6eb1cc152926','{"worktree": "/tmp/foremerge-release/paypal", "branch": "paypal"}','647a9b2de8e2338a78c72e8307e4356c8d128680d9ae06006e7bb6d745dc875e');
INSERT INTO "events" VALUES(6,'2027-01-02T11:28:18.731Z','intent.published','int_6eb1cc152926','{"summary": "Add PayPal", "scopes": [{"kind": "symbol", "key": "PaymentService", "operation": "extend", "inferred": false}], "depends_on": [], "rationale": null, "metadata": {}, "task": "paypal", "task_id": "tsk_6be2425d65e1", "agent_id": "agt_dd4f11cb78f7", "inferred": false}','e169210d4784224e0458470631623b859acd6b1f3a68b7ccf805c71ae9919952');
INSERT INTO "events" VALUES(7,'2027-01-02T11:28:18.732Z','conflict.detected','cfl_f5d44263bafb','{"kind": "destructive_vs_additive", "severity": "HIGH", "intents": ["int_6eb1cc152926", "int_2e3dabafdeaa"]}','46f4d3bb6683f4b537881e1e33562628a80d36c9c5d36b788de3caf6c4286d56');
INSERT INTO "events" VALUES(8,'2027-01-02T11:28:18.857Z','claim.made','int_2e3dabafdeaa','{"scopes": ["symbol:PaymentService"], "reason": null, "expires_at": "2027-01-02T12:28:18.855Z"}','ed8715c164c3f73dfe7ca123b0c2dd38dddb76795af8aaf09a289bc7cee58140');
INSERT INTO "events" VALUES(9,'2027-01-02T11:28:18.857Z','intent.claimed','int_2e3dabafdeaa','{"before": "INTENT"}','a861e54c53db416adfcf9b97722cbb5cdb74fd16d5b3a8cbb06fed53b01bfd0a');
INSERT INTO "events" VALUES(10,'2027-01-02T11:28:18.969Z','message.sent','msg_094006cf63a1','{"sender": "agt_79f5b869b9ab", "to": "agt_dd4f11cb78f7", "message": "Wait for PaymentProvider", "conflict_id": null}','7d6c1510ee35836f27079cdb41f807535023ae791ba93930ca42e2dd4d24d9c3');
INSERT INTO "events" VALUES(11,'2027-01-02T11:28:19.102Z','agent.inferred','agt_afe633afb3d0','{"name": "accepted", "worktree": "/tmp/foremerge-release/accepted"}','ad11c2e4a13cebb0779f816a27e7ed7538ee7f1cc6f227386f4b1f431cb0f168');
INSERT INTO "events" VALUES(12,'2027-01-02T11:28:19.103Z','intent.inferred','int_d90d52e6a4ad','{"agent_id": "agt_afe633afb3d0", "summary": "Work in accepted", "worktree": "/tmp/foremerge-release/accepted", "branch": "accepted"}','357b4b7c77f0e14fca9e1df21e898885d3f99080c20c000dd5d7df571327cac8');
INSERT INTO "events" VALUES(13,'2027-01-02T11:28:19.103Z','changeset.published','chg_718d21458a6b','{"intent_id": "int_d90d52e6a4ad", "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "base": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb"}','f6b713310e9a1c4bbf31d8ab77b06503fb45a02dbdb638eafc45b8616654158d');
INSERT INTO "events" VALUES(14,'2027-01-02T11:28:19.103Z','intent.provisional','int_d90d52e6a4ad','{"before": "IN_PROGRESS"}','a4e639061f88a31cda9d3ebea10a48535b6953176afbea8c91c1714ca29133b0');
INSERT INTO "events" VALUES(15,'2027-01-02T11:28:19.121Z','changeset.observed','chg_718d21458a6b','{"scopes": 1}','89db6fc81a83436977f64ca8e622b283e3957f0d322ed7e8e358a78b3729f3b9');
INSERT INTO "events" VALUES(16,'2027-01-02T11:28:19.144Z','verification.started','ver_b83b7e14e99d','{"commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93"}','a0373664287b751f67224a77bfc7ccaea7fe70e42dc4102ea70c89ac2883c55c');
INSERT INTO "events" VALUES(17,'2027-01-02T11:28:19.179Z','verification.finished','ver_b83b7e14e99d','{"verdict": "VERIFIED", "reason": null, "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "changeset_id": "chg_718d21458a6b", "record": "bf6a03ee5d27b095e14c3c4aab80b6ba"}','c4d15d358ceef026e059f0f8d770bc5f32aa139845689bb08de463784030d0f9');
INSERT INTO "events" VALUES(18,'2027-01-02T11:28:19.179Z','changeset.validated','chg_718d21458a6b','{"before": "PROVISIONAL"}','187cce23fecdd5d3ea618186899be9aaebaeb9906584750586f63fbe6069ab7a');
INSERT INTO "events" VALUES(19,'2027-01-02T11:28:19.179Z','intent.validated','int_d90d52e6a4ad','{"before": "PROVISIONAL"}','3890902cc18898e5459b28aa259b7cb3b3655a4231bbee63a99e6b25272c9a87');
INSERT INTO "events" VALUES(20,'2027-01-02T11:28:19.274Z','verification.finished','ver_1e0dbdd4a5cc','{"verdict": "VERIFIED", "reason": null, "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "changeset_id": "chg_718d21458a6b", "record": "a43c7837ea11edd6bd10c649b0f322fc"}','cbcd10e580cd6b4944003e8cb030345bfb3d7ef923da7a92ad7069cbe8ead26e');
INSERT INTO "events" VALUES(21,'2027-01-02T11:28:19.404Z','agent.inferred','agt_e880e9202c5f','{"name": "overridden", "worktree": "/tmp/foremerge-release/overridden"}','eea37acc88e3c6ac5d99d3e4940a0c5f24e68dffba357bfbbbb988301cead15b');
INSERT INTO "events" VALUES(22,'2027-01-02T11:28:19.404Z','intent.inferred','int_daffdb970cf6','{"agent_id": "agt_e880e9202c5f", "summary": "Work in overridden", "worktree": "/tmp/foremerge-release/overridden", "branch": "overridden"}','ea69ac1c1c3b982a0e69c7baefdd32898ee3bf4af1a4a3f944c549db78b71a79');
INSERT INTO "events" VALUES(23,'2027-01-02T11:28:19.404Z','changeset.published','chg_c0848a4d5522','{"intent_id": "int_daffdb970cf6", "commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c", "base": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb"}','50eb9f5b235c6e28d2cc386e7da63adf0a7863c2ca79fdcdb4330fd99101b88f');
INSERT INTO "events" VALUES(24,'2027-01-02T11:28:19.404Z','intent.provisional','int_daffdb970cf6','{"before": "IN_PROGRESS"}','b3abf21d0d9e41d5cf4bef71b1e666e1ff11b84ec9527a79d102ae77b7d842ba');
INSERT INTO "events" VALUES(25,'2027-01-02T11:28:19.423Z','changeset.observed','chg_c0848a4d5522','{"scopes": 1}','c3915525a0a70ba04b23b3f0db6fb13d97551ffb466cb5a8c4887700158360ce');
INSERT INTO "events" VALUES(26,'2027-01-02T11:28:19.446Z','verification.started','ver_b74f7733c01d','{"commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c"}','3a7d62fa9de7903a9f14e97e59b89f487a986bf78d3fd4e0e93771a7c9ac2c41');
INSERT INTO "events" VALUES(27,'2027-01-02T11:28:19.482Z','verification.finished','ver_b74f7733c01d','{"verdict": "FAILED", "reason": "check-failed", "commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c", "changeset_id": "chg_c0848a4d5522", "record": "90f9b6758ef5fecde7beb28a791551a0"}','e52dab3ad63b50bc554129b12733f393e1635e1c5b789e0fe8d6d1f4a026dd4d');
INSERT INTO "events" VALUES(28,'2027-01-02T11:28:19.611Z','changeset.published','chg_a09e0bc8d564','{"intent_id": "int_2e3dabafdeaa", "commit": "bf2b30878ac07d57ffc7ebb0303694622d6148c7", "base": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb"}','b799ba1bfe8c513c7f4b51ff3a9399ccd0d3d064cf3325bf95f70d7dedad04e0');
INSERT INTO "events" VALUES(29,'2027-01-02T11:28:19.611Z','intent.provisional','int_2e3dabafdeaa','{"before": "CLAIMED"}','4e88e394954ee31ecfda9fd9ab322b118324de24bf8aac970470f6020aaabe10');
INSERT INTO "events" VALUES(30,'2027-01-02T11:28:19.635Z','changeset.observed','chg_a09e0bc8d564','{"scopes": 1}','81c6c575d6104179c58a9540030cc3fb5d2564bf1f0fd727dc9c76868a91db35');
INSERT INTO "events" VALUES(31,'2027-01-02T11:28:19.659Z','verification.started','ver_0901f77e7a6f','{"commit": "bf2b30878ac07d57ffc7ebb0303694622d6148c7"}','85e6a19ad1fe885bdcf0dac1a5e5fea4c57a088b6810d990021bcec198ec4235');
INSERT INTO "events" VALUES(32,'2027-01-02T11:28:19.694Z','verification.finished','ver_0901f77e7a6f','{"verdict": "UNVERIFIED", "reason": "protected-path", "commit": "bf2b30878ac07d57ffc7ebb0303694622d6148c7", "changeset_id": "chg_a09e0bc8d564", "record": "7a7c8b34e5f0a4d19c8d450888a1be4f"}','2b7aa684dd5f9f495d237028abc3f27d43b17e1cb7d916152adbcf44b028fb88');
INSERT INTO "events" VALUES(33,'2027-01-02T11:28:19.840Z','verification.finished','ver_420b950181a7','{"verdict": "VERIFIED", "reason": null, "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "changeset_id": "chg_718d21458a6b", "record": "02e670b2e252a33465bf76503a475bd6"}','74a3c621b52d2cae0eb013453bbf8ac45460542e5e953362776c44e857830205');
INSERT INTO "events" VALUES(34,'2027-01-02T11:28:19.844Z','changeset.accepted','chg_718d21458a6b','{"before": "VALIDATED", "accepted_commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "acceptance_verification": "VERIFIED", "acceptance_reason": null, "verification_id": "ver_420b950181a7", "override": null}','dc2cd1bb785a1c090fd3f855456474b3a92feded5defe643c213b7081313a005');
INSERT INTO "events" VALUES(35,'2027-01-02T11:28:19.844Z','intent.accepted','int_d90d52e6a4ad','{"before": "VALIDATED"}','bac8aa9d26c3fe905961adc18fc1496eaf2d108ab7bc11ee2637ededce839d69');
INSERT INTO "events" VALUES(36,'2027-01-02T11:28:20.002Z','verification.started','ver_ca1568be7bf5','{"commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c"}','4707c5a1ab6f43b352a3710678bc74f0636098a775305077c9223b7704800d1e');
INSERT INTO "events" VALUES(37,'2027-01-02T11:28:20.039Z','verification.finished','ver_ca1568be7bf5','{"verdict": "FAILED", "reason": "check-failed", "commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c", "changeset_id": "chg_c0848a4d5522", "record": "68e5db5c026291beb24020551e008716"}','432979c834bc9787877016af56b9cd40bde5bce10b4f4057fba297fbc4dbd414');
INSERT INTO "events" VALUES(38,'2027-01-02T11:28:20.043Z','changeset.accepted','chg_c0848a4d5522','{"before": "PROVISIONAL", "accepted_commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c", "acceptance_verification": "FAILED", "acceptance_reason": "check-failed", "verification_id": "ver_ca1568be7bf5", "override": {"reason": "The check is wrong", "flags": ["allow_failed"], "checks": ["test"]}}','6a8f56ee357d40cd670b46fc13aaf00a545445300c8d0b53df61c13d0156d19a');
INSERT INTO "events" VALUES(39,'2027-01-02T11:28:20.043Z','intent.accepted','int_daffdb970cf6','{"before": "PROVISIONAL"}','80cdbdae966608beea449d1dbf5bf6f21943c4c2e790f1524f670a4ae6edecd3');
INSERT INTO "events" VALUES(40,'2027-01-02T11:28:20.183Z','agent.inferred','agt_b755e32f8b7a','{"name": "delivered", "worktree": "/tmp/foremerge-release/delivered"}','ebde1c9987feb0ca86acadfb9bb0aac7eabf8938e4fd168d92d04f3308897870');
INSERT INTO "events" VALUES(41,'2027-01-02T11:28:20.184Z','intent.inferred','int_5f874cde58e3','{"agent_id": "agt_b755e32f8b7a", "summary": "Work in delivered", "worktree": "/tmp/foremerge-release/delivered", "branch": "delivered"}','53641c66e1a9b265a44afa586fb6509261860a83bb559c833563b6748b9e74a0');
INSERT INTO "events" VALUES(42,'2027-01-02T11:28:20.184Z','changeset.published','chg_74a59680d582','{"intent_id": "int_5f874cde58e3", "commit": "265fb3f79c5d001f87f1faa3214462784a163275", "base": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb"}','cebe7ca87fd6625f5867e35c297f05c673936ed87590677b59bdaa024c559197');
INSERT INTO "events" VALUES(43,'2027-01-02T11:28:20.184Z','intent.provisional','int_5f874cde58e3','{"before": "IN_PROGRESS"}','6969cf9203ab6e5f07415b94be01ee87c402880b827bbc93ec2badaeca778394');
INSERT INTO "events" VALUES(44,'2027-01-02T11:28:20.200Z','changeset.observed','chg_74a59680d582','{"scopes": 1}','b0cfd05dc182f88c16cb2aad829b7e8f72f810cf82d29ed5ab2309d08b4548b1');
INSERT INTO "events" VALUES(45,'2027-01-02T11:28:20.258Z','verification.started','ver_a934b24edc80','{"commit": "265fb3f79c5d001f87f1faa3214462784a163275"}','bbde51eaef92b25f35c78c81981b319e27806d01c83a8f9810de53bf637f9ec2');
INSERT INTO "events" VALUES(46,'2027-01-02T11:28:20.293Z','verification.finished','ver_a934b24edc80','{"verdict": "VERIFIED", "reason": null, "commit": "265fb3f79c5d001f87f1faa3214462784a163275", "changeset_id": "chg_74a59680d582", "record": "eb9a9e8043744fed3872ef9e8fbefd65"}','1522d8ae1b59f43b0fe475c7f6c0e1639bf2a326b077efc74a7d7379ee160605');
INSERT INTO "events" VALUES(47,'2027-01-02T11:28:20.293Z','changeset.validated','chg_74a59680d582','{"before": "PROVISIONAL"}','7e7a78749e206c552fb4dc28eed42b6efcde63b733a394da5a00023b1f64622d');
INSERT INTO "events" VALUES(48,'2027-01-02T11:28:20.293Z','intent.validated','int_5f874cde58e3','{"before": "PROVISIONAL"}','4058d01b27c9f05594f03e8e8ca3860be4c3572d4205ebb89178b970066e54ad');
INSERT INTO "events" VALUES(49,'2027-01-02T11:28:20.296Z','changeset.accepted','chg_74a59680d582','{"before": "VALIDATED", "accepted_commit": "265fb3f79c5d001f87f1faa3214462784a163275", "acceptance_verification": "VERIFIED", "acceptance_reason": null, "verification_id": "ver_a934b24edc80", "override": null}','ab810d464e174ded5507d09f59fe5b351a9184e0876f6bde22883a17b26280c9');
INSERT INTO "events" VALUES(50,'2027-01-02T11:28:20.296Z','intent.accepted','int_5f874cde58e3','{"before": "VALIDATED"}','31aa8f6a79d4bd22f15e3c2e3482cd4d537a1ac6a2a4c156ce246d8a0e722d61');
INSERT INTO "events" VALUES(51,'2027-01-02T11:28:20.529Z','verification.finished','ver_ac8d14153171','{"verdict": "VERIFIED", "reason": null, "commit": "265fb3f79c5d001f87f1faa3214462784a163275", "changeset_id": "chg_74a59680d582", "record": "bf28d9a4f8fe3234fbf354b1f09797d8"}','40f4864de5857281092a63af6aeac0c1852335d28b29f7a29dadaf2b9e86b1b4');
INSERT INTO "events" VALUES(52,'2027-01-02T11:28:20.535Z','changeset.integrating','chg_74a59680d582','{"before": "ACCEPTED"}','dee32f58c07b1cbeffe4399d76473d3d51338a2b793340dcc11cb915fb8e0cc8');
INSERT INTO "events" VALUES(53,'2027-01-02T11:28:20.535Z','intent.integrating','int_5f874cde58e3','{"before": "ACCEPTED"}','57c74640219205b499fcecf0280f95956b3982831fc40daa570323db8f8c7199');
INSERT INTO "events" VALUES(54,'2027-01-02T11:28:20.651Z','verification.started','ver_bfab515805bb','{"commit": "315702aa850ce5bd8aa1df6073408749664f8d53"}','dcb7506361480cde56b0ebebe6ee42b27bdc57bd8c471c13efb0d70ce7152364');
INSERT INTO "events" VALUES(55,'2027-01-02T11:28:20.685Z','verification.finished','ver_bfab515805bb','{"verdict": "VERIFIED", "reason": null, "commit": "315702aa850ce5bd8aa1df6073408749664f8d53", "changeset_id": null, "record": "df44446d939dd5395a4e61ed9b00bfda"}','35f24da783c356691253911e06ab2a74b580f7b82405014e8bb8ba00477fbfab');
INSERT INTO "events" VALUES(56,'2027-01-02T11:28:20.744Z','landing.landed','chg_74a59680d582','{"target": "main", "remote": "origin", "integration_commit": "315702aa850ce5bd8aa1df6073408749664f8d53", "message": null}','7ccb1c8f320d742448d8c61504cc20a3c68a55484491d5d1b6b91c21b1d95965');
INSERT INTO "events" VALUES(57,'2027-01-02T11:28:20.744Z','changeset.delivered','chg_74a59680d582','{"before": "INTEGRATING", "integration_commit": "315702aa850ce5bd8aa1df6073408749664f8d53"}','adc56515fb527cc291e98631ba7fc7af36e27aab89d43ff6fdca051c5f25d1a0');
INSERT INTO "events" VALUES(58,'2027-01-02T11:28:20.744Z','intent.delivered','int_5f874cde58e3','{"before": "INTEGRATING"}','36855ea422795fcd4e7ec5711c6b368c1304dfdd416e76853c1d2186b4fa3a2b');
INSERT INTO "events" VALUES(59,'2027-01-02T11:28:20.965Z','task.opened','wrk_9548110f815e','{"worktree": "/tmp/foremerge-release/shop-agent-search", "branch": "agent/search", "parent": "main"}','23e9f0389e1358246cf11d8c3194990cabb108bea4631d1283664e500e7864b0');
INSERT INTO "events" VALUES(60,'2027-01-02T11:28:20.975Z','worktree.created','agent/search','{"path": "/tmp/foremerge-release/shop-agent-search", "base": "315702aa850ce5bd8aa1df6073408749664f8d53"}','d6b14c94948c78ad6cdb8eaa640d2bc06d1ce0b1ac7f028107f7a8c59cb6ca21');
INSERT INTO "events" VALUES(61,'2027-01-02T11:28:20.986Z','task.updated','wrk_9548110f815e','{"changed": ["copies"]}','5e4009e60785a295184edb7d7eb28210dbb059c127189d1ec036c3fc8f67299e');
INSERT INTO "events" VALUES(62,'2027-01-02T11:28:20.991Z','agent.inferred','agt_9952ee897fa9','{"name": "shop-agent-search", "worktree": "/tmp/foremerge-release/shop-agent-search"}','1a9c8484be9c88c9605f4d4455518e8028c71cc7be6f681e658dbc80b4f7a4ef');
INSERT INTO "events" VALUES(63,'2027-01-02T11:28:20.991Z','intent.placed','int_3ba072766dcb','{"worktree": "/tmp/foremerge-release/shop-agent-search", "branch": "agent/search"}','d714f86b46c9011b58e2dbc87c533f6c481a2ce4c34774e9acc76c9a402fa8ba');
INSERT INTO "events" VALUES(64,'2027-01-02T11:28:20.991Z','intent.published','int_3ba072766dcb','{"summary": "Add a search box", "scopes": [], "depends_on": [], "rationale": null, "metadata": {}, "task": "search", "task_id": "tsk_8eb8ef5a5dcc", "agent_id": "agt_9952ee897fa9", "inferred": true, "target": "main"}','ae8f7453df074eaf135a4428a6273f8dec57dded29eb08b6e0ff29bb365960a5');
INSERT INTO "events" VALUES(65,'2027-01-02T11:28:21.037Z','task.updated','wrk_9548110f815e','{"changed": ["copies"]}','ac9bc716d9b9d6758092d0fadc35ba0859f24f7c28103108a6132b2d9b781176');
CREATE TABLE intents (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent_id TEXT REFERENCES agents (id),
    task_id TEXT,
    task TEXT,
    summary TEXT NOT NULL,
    rationale TEXT,
    scopes JSON TEXT NOT NULL DEFAULT '[]',
    metadata JSON TEXT NOT NULL DEFAULT '{}',
    status TEXT NOT NULL,
    inferred INTEGER NOT NULL DEFAULT 0,
    adopted INTEGER NOT NULL DEFAULT 0,
    landed_commit TEXT, -- where its content is, if it was discarded for having landed some other way
    worktree TEXT,
    branch TEXT,
    target TEXT, -- the branch that the work is for, where that is not the trunk
    depends_on JSON TEXT NOT NULL DEFAULT '[]',
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
INSERT INTO "intents" VALUES(1,'int_2e3dabafdeaa','agt_79f5b869b9ab','tsk_4f7c2cf69916','stripe','Move to Stripe',NULL,'[{"kind": "symbol", "key": "PaymentService", "operation": "replace", "inferred": false}]','{}','PROVISIONAL',0,0,NULL,'/tmp/foremerge-release/stripe','stripe',NULL,'[]','2027-01-02T11:28:18.606Z','2027-01-02T11:28:19.611Z');
INSERT INTO "intents" VALUES(2,'int_6eb1cc152926','agt_dd4f11cb78f7','tsk_6be2425d65e1','paypal','Add PayPal',NULL,'[{"kind": "symbol", "key": "PaymentService", "operation": "extend", "inferred": false}]','{}','INTENT',0,0,NULL,'/tmp/foremerge-release/paypal','paypal',NULL,'[]','2027-01-02T11:28:18.731Z','2027-01-02T11:28:18.731Z');
INSERT INTO "intents" VALUES(3,'int_d90d52e6a4ad','agt_afe633afb3d0','tsk_d474c598d802','accepted','Work in accepted',NULL,'[]','{}','ACCEPTED',1,0,NULL,'/tmp/foremerge-release/accepted','accepted',NULL,'[]','2027-01-02T11:28:19.102Z','2027-01-02T11:28:19.844Z');
INSERT INTO "intents" VALUES(4,'int_daffdb970cf6','agt_e880e9202c5f','tsk_e9ce27a3c069','overridden','Work in overridden',NULL,'[]','{}','ACCEPTED',1,0,NULL,'/tmp/foremerge-release/overridden','overridden',NULL,'[]','2027-01-02T11:28:19.403Z','2027-01-02T11:28:20.043Z');
INSERT INTO "intents" VALUES(5,'int_5f874cde58e3','agt_b755e32f8b7a','tsk_c8baec60d438','delivered','Work in delivered',NULL,'[]','{}','DELIVERED',1,0,NULL,'/tmp/foremerge-release/delivered','delivered',NULL,'[]','2027-01-02T11:28:20.183Z','2027-01-02T11:28:20.744Z');
INSERT INTO "intents" VALUES(6,'int_3ba072766dcb','agt_9952ee897fa9','tsk_8eb8ef5a5dcc','search','Add a search box',NULL,'[]','{}','INTENT',1,0,NULL,'/tmp/foremerge-release/shop-agent-search','agent/search','main','[]','2027-01-02T11:28:20.991Z','2027-01-02T11:28:20.991Z');
CREATE TABLE landings (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    changeset_id TEXT NOT NULL REFERENCES changesets (id),
    state TEXT NOT NULL,
    target TEXT NOT NULL,
    remote TEXT,
    status_before TEXT NOT NULL,
    callers JSON TEXT NOT NULL,
    protected_because TEXT,
    base TEXT,
    integration_commit TEXT,
    old_tip TEXT,
    new_tip TEXT,
    verification_id TEXT,
    reason TEXT,
    paths JSON TEXT NOT NULL,
    message TEXT,
    at TEXT NOT NULL
);
INSERT INTO "landings" VALUES(1,'lnd_a7ed90a166f9','chg_74a59680d582','landed','main','origin','ACCEPTED','["call_a04848760769"]',NULL,'cbf81d1d743aef696d8df2dc667c06a0ee8755bb','315702aa850ce5bd8aa1df6073408749664f8d53','333d6bdb3864bcf46475aeb4c0b30651faab01de','315702aa850ce5bd8aa1df6073408749664f8d53','ver_bfab515805bb',NULL,'[]',NULL,'2027-01-02T11:28:20.744Z');
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    from_agent_id TEXT NOT NULL REFERENCES agents (id),
    from_name TEXT NOT NULL,
    to_agent_id TEXT NOT NULL REFERENCES agents (id),
    message TEXT NOT NULL,
    conflict_id TEXT,
    changeset_id TEXT,
    created_at TEXT NOT NULL,
    read_at TEXT
);
INSERT INTO "messages" VALUES(1,'msg_094006cf63a1','agt_79f5b869b9ab','stripe','agt_dd4f11cb78f7','Wait for PaymentProvider',NULL,NULL,'2027-01-02T11:28:18.969Z',NULL);
CREATE TABLE observations (
    intent_id TEXT PRIMARY KEY REFERENCES intents (id),
    changeset_id TEXT NOT NULL,
    base TEXT NOT NULL,
    tip TEXT NOT NULL,
    record JSON TEXT NOT NULL,
    target_tip TEXT -- of the branch that the work is for, when it was last held against that
);
INSERT INTO "observations" VALUES('int_d90d52e6a4ad','chg_718d21458a6b','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','3aa5d587970aa9eaf1370edda22bf5f5f4d57c93','[[["accepted.txt", "", "add", 0, null, "file"]], [], []]','cbf81d1d743aef696d8df2dc667c06a0ee8755bb');
INSERT INTO "observations" VALUES('int_daffdb970cf6','chg_c0848a4d5522','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c','[[["state.txt", "", "modify", 0, null, "file"]], [], []]','cbf81d1d743aef696d8df2dc667c06a0ee8755bb');
INSERT INTO "observations" VALUES('int_2e3dabafdeaa','chg_a09e0bc8d564','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','bf2b30878ac07d57ffc7ebb0303694622d6148c7','[[["ci/deploy.txt", "", "add", 0, null, "file"]], [], []]','cbf81d1d743aef696d8df2dc667c06a0ee8755bb');
INSERT INTO "observations" VALUES('int_5f874cde58e3','chg_74a59680d582','cbf81d1d743aef696d8df2dc667c06a0ee8755bb','265fb3f79c5d001f87f1faa3214462784a163275','[[["delivered.txt", "", "add", 0, null, "file"]], [], []]','cbf81d1d743aef696d8df2dc667c06a0ee8755bb');
CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    worktree TEXT NOT NULL,
    branch TEXT NOT NULL,
    parent TEXT NOT NULL,
    start TEXT NOT NULL,
    prompt TEXT,
    client TEXT,
    argv JSON TEXT NOT NULL,
    copies JSON TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "tasks" VALUES(1,'wrk_9548110f815e','search','open','/tmp/foremerge-release/shop-agent-search','agent/search','main','315702aa850ce5bd8aa1df6073408749664f8d53','Add a search box',NULL,'[]','{".mcp.json": "1cb85dce603261dbefc8fd47f4045f2f160867c3", ".agent-context": "988dd3daa622ca858eec673d3ba954aac9294d6d", ".agent-parent-branch": "ba2906d0666cf726c7eaadd2cd3db615dedfdf3a"}','2027-01-02T11:28:20.960Z');
CREATE TABLE terms (
    term TEXT NOT NULL,
    intent_seq INTEGER NOT NULL,
    weight INTEGER NOT NULL,
    PRIMARY KEY (term, intent_seq)
) WITHOUT ROWID;
INSERT INTO "terms" VALUES('Dpaymentservice/',1,1);
INSERT INTO "terms" VALUES('Dpaymentservice/',2,0);
INSERT INTO "terms" VALUES('Oaccepted.txt/',3,0);
INSERT INTO "terms" VALUES('Oci/deploy.txt/',1,0);
INSERT INTO "terms" VALUES('Ostate.txt/',4,0);
INSERT INTO "terms" VALUES('Wadd',2,2);
INSERT INTO "terms" VALUES('Wmove',1,2);
INSERT INTO "terms" VALUES('Wpaypal',2,2);
INSERT INTO "terms" VALUES('Wstripe',1,2);
CREATE TABLE verifications (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    verdict TEXT NOT NULL,
    intent_id TEXT,
    changeset_id TEXT,
    worktree TEXT NOT NULL,
    finished INTEGER NOT NULL,
    record JSON TEXT NOT NULL
);
INSERT INTO "verifications" VALUES(1,'ver_b83b7e14e99d','VERIFIED','int_d90d52e6a4ad','chg_718d21458a6b','/tmp/foremerge-release/accepted',1,'{"id": "ver_b83b7e14e99d", "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "tree": "4447ec8e330c3db65d2fe414b3a32fd7b76ff296", "branch": "accepted", "worktree": "/tmp/foremerge-release/accepted", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:19.060Z", "verdict": "VERIFIED", "reason": null, "reasons": [], "intent_id": "int_d90d52e6a4ad", "changeset_id": "chg_718d21458a6b", "checks": [{"name": "build", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": 1, "peak_memory_bytes": 10657792, "reused_from": null, "why": null, "flaky": false, "key": "b9c92745369c0ceec0afef418bcbfec1"}, {"name": "test", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-2-test.log", "output_tail": "good\n", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": 2, "peak_memory_bytes": 10645504, "reused_from": null, "why": null, "flaky": false, "key": "b4f739b2af291394f47ff87d16f62a7c"}], "findings": [], "next_step": null, "fixable": false, "clean": false, "override_reason": null, "duration_ms": 57}');
INSERT INTO "verifications" VALUES(2,'ver_1e0dbdd4a5cc','VERIFIED','int_d90d52e6a4ad','chg_718d21458a6b','/tmp/foremerge-release/accepted',1,'{"id": "ver_1e0dbdd4a5cc", "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "tree": "4447ec8e330c3db65d2fe414b3a32fd7b76ff296", "branch": "accepted", "worktree": "/tmp/foremerge-release/accepted", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:19.269Z", "verdict": "VERIFIED", "reason": null, "reasons": [], "intent_id": "int_d90d52e6a4ad", "changeset_id": "chg_718d21458a6b", "checks": [{"name": "build", "status": "passed", "reused": true, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": null, "peak_memory_bytes": null, "reused_from": "ver_b83b7e14e99d", "why": null, "flaky": false, "key": "b9c92745369c0ceec0afef418bcbfec1"}, {"name": "test", "status": "passed", "reused": true, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-2-test.log", "output_tail": "", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": null, "peak_memory_bytes": null, "reused_from": "ver_b83b7e14e99d", "why": null, "flaky": false, "key": "b4f739b2af291394f47ff87d16f62a7c"}], "findings": [], "next_step": null, "fixable": false, "clean": false, "override_reason": null, "duration_ms": 3}');
INSERT INTO "verifications" VALUES(3,'ver_b74f7733c01d','FAILED','int_daffdb970cf6','chg_c0848a4d5522','/tmp/foremerge-release/overridden',1,'{"id": "ver_b74f7733c01d", "commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c", "tree": "d76b80b8b369a04fd5ee0eb635fe14035c075a6f", "branch": "overridden", "worktree": "/tmp/foremerge-release/overridden", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:19.364Z", "verdict": "FAILED", "reason": "check-failed", "reasons": ["check-failed"], "intent_id": "int_daffdb970cf6", "changeset_id": "chg_c0848a4d5522", "checks": [{"name": "build", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b74f7733c01d-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": 1, "peak_memory_bytes": 10604544, "reused_from": null, "why": "files changed", "flaky": false, "key": "371a6131eebaa60300251978fe2af8ee"}, {"name": "test", "status": "failed", "reused": false, "exit_code": 1, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b74f7733c01d-2-test.log", "output_tail": "bad\n", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": 3, "peak_memory_bytes": 10600448, "reused_from": null, "why": "files, earlier checks changed", "flaky": false, "key": "446cfe9c52d75f5938e649e5e6f67ce3"}], "findings": [], "next_step": "Fix the failure, commit, and run `foremerge verify` again.", "fixable": false, "clean": false, "override_reason": null, "duration_ms": 59}');
INSERT INTO "verifications" VALUES(4,'ver_0901f77e7a6f','UNVERIFIED','int_2e3dabafdeaa','chg_a09e0bc8d564','/tmp/foremerge-release/stripe',1,'{"id": "ver_0901f77e7a6f", "commit": "bf2b30878ac07d57ffc7ebb0303694622d6148c7", "tree": "0c92ceca8595b29377358cb27decea84ea673cc4", "branch": "stripe", "worktree": "/tmp/foremerge-release/stripe", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:19.575Z", "verdict": "UNVERIFIED", "reason": "protected-path", "reasons": ["protected-path"], "intent_id": "int_2e3dabafdeaa", "changeset_id": "chg_a09e0bc8d564", "checks": [{"name": "build", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_0901f77e7a6f-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": 1, "peak_memory_bytes": 10510336, "reused_from": null, "why": "files changed", "flaky": false, "key": "c98d124d6a0d3a4c6efc82ae3e5a790b"}, {"name": "test", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_0901f77e7a6f-2-test.log", "output_tail": "good\n", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": 3, "peak_memory_bytes": 10514432, "reused_from": null, "why": "files, earlier checks changed", "flaky": false, "key": "ddaa8b20381d25e76aa852ee5d1d8b47"}], "findings": [{"kind": "protected-path", "message": "ci/deploy.txt is protected, and this branch changes it", "blocking": true, "check": null, "path": "ci/deploy.txt", "worktree": "/tmp/foremerge-release/stripe", "fix": null}], "next_step": "Undo the change to what is protected, or ask a person to review it.", "fixable": false, "clean": false, "override_reason": null, "duration_ms": 57}');
INSERT INTO "verifications" VALUES(5,'ver_420b950181a7','VERIFIED','int_d90d52e6a4ad','chg_718d21458a6b','/tmp/foremerge-release/accepted',1,'{"id": "ver_420b950181a7", "commit": "3aa5d587970aa9eaf1370edda22bf5f5f4d57c93", "tree": "4447ec8e330c3db65d2fe414b3a32fd7b76ff296", "branch": "accepted", "worktree": "/tmp/foremerge-release/accepted", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:19.835Z", "verdict": "VERIFIED", "reason": null, "reasons": [], "intent_id": "int_d90d52e6a4ad", "changeset_id": "chg_718d21458a6b", "checks": [{"name": "build", "status": "passed", "reused": true, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": null, "peak_memory_bytes": null, "reused_from": "ver_b83b7e14e99d", "why": null, "flaky": false, "key": "b9c92745369c0ceec0afef418bcbfec1"}, {"name": "test", "status": "passed", "reused": true, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_b83b7e14e99d-2-test.log", "output_tail": "", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": null, "peak_memory_bytes": null, "reused_from": "ver_b83b7e14e99d", "why": null, "flaky": false, "key": "b4f739b2af291394f47ff87d16f62a7c"}], "findings": [], "next_step": null, "fixable": false, "clean": false, "override_reason": null, "duration_ms": 3}');
INSERT INTO "verifications" VALUES(6,'ver_ca1568be7bf5','FAILED','int_daffdb970cf6','chg_c0848a4d5522','/tmp/foremerge-release/overridden',1,'{"id": "ver_ca1568be7bf5", "commit": "ca1216acc1af62af4bca0d38e2c1180f1b9a3b1c", "tree": "d76b80b8b369a04fd5ee0eb635fe14035c075a6f", "branch": "overridden", "worktree": "/tmp/foremerge-release/overridden", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:19.984Z", "verdict": "FAILED", "reason": "check-failed", "reasons": ["check-failed"], "intent_id": "int_daffdb970cf6", "changeset_id": "chg_c0848a4d5522", "checks": [{"name": "build", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_ca1568be7bf5-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": 1, "peak_memory_bytes": 10645504, "reused_from": null, "why": "test needs its output", "flaky": false, "key": "371a6131eebaa60300251978fe2af8ee"}, {"name": "test", "status": "failed", "reused": false, "exit_code": 1, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_ca1568be7bf5-2-test.log", "output_tail": "bad\n", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": 2, "peak_memory_bytes": 10514432, "reused_from": null, "why": "failed last time", "flaky": false, "key": "446cfe9c52d75f5938e649e5e6f67ce3"}], "findings": [], "next_step": "Fix the failure, commit, and run `foremerge verify` again.", "fixable": false, "clean": false, "override_reason": null, "duration_ms": 53}');
INSERT INTO "verifications" VALUES(7,'ver_a934b24edc80','VERIFIED','int_5f874cde58e3','chg_74a59680d582','/tmp/foremerge-release/delivered',1,'{"id": "ver_a934b24edc80", "commit": "265fb3f79c5d001f87f1faa3214462784a163275", "tree": "156ea326821cc5b6fcec0cef66e68d75df68d83c", "branch": "delivered", "worktree": "/tmp/foremerge-release/delivered", "trunk": "main", "trunk_commit": "cbf81d1d743aef696d8df2dc667c06a0ee8755bb", "policy": "strict", "started_at": "2027-01-02T11:28:20.205Z", "verdict": "VERIFIED", "reason": null, "reasons": [], "intent_id": "int_5f874cde58e3", "changeset_id": "chg_74a59680d582", "checks": [{"name": "build", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_a934b24edc80-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": 1, "peak_memory_bytes": 10645504, "reused_from": null, "why": "files changed", "flaky": false, "key": "f7c165e2324143c4c30a55e80119b03d"}, {"name": "test", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_a934b24edc80-2-test.log", "output_tail": "good\n", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": 2, "peak_memory_bytes": 10645504, "reused_from": null, "why": "files, earlier checks changed", "flaky": false, "key": "f2f1d4a0df4678222503e607df8be865"}], "findings": [], "next_step": null, "fixable": false, "clean": false, "override_reason": null, "duration_ms": 56}');
INSERT INTO "verifications" VALUES(8,'ver_ac8d14153171','VERIFIED','int_5f874cde58e3','chg_74a59680d582','/tmp/foremerge-release/delivered',1,'{"id": "ver_ac8d14153171", "commit": "265fb3f79c5d001f87f1faa3214462784a163275", "tree": "156ea326821cc5b6fcec0cef66e68d75df68d83c", "branch": "delivered", "worktree": "/tmp/foremerge-release/delivered", "trunk": "main", "trunk_commit": "333d6bdb3864bcf46475aeb4c0b30651faab01de", "policy": "strict", "started_at": "2027-01-02T11:28:20.492Z", "verdict": "VERIFIED", "reason": null, "reasons": [], "intent_id": "int_5f874cde58e3", "changeset_id": "chg_74a59680d582", "checks": [{"name": "build", "status": "passed", "reused": true, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_a934b24edc80-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": null, "peak_memory_bytes": null, "reused_from": "ver_a934b24edc80", "why": null, "flaky": false, "key": "f7c165e2324143c4c30a55e80119b03d"}, {"name": "test", "status": "passed", "reused": true, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_a934b24edc80-2-test.log", "output_tail": "", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": null, "peak_memory_bytes": null, "reused_from": "ver_a934b24edc80", "why": null, "flaky": false, "key": "f2f1d4a0df4678222503e607df8be865"}], "findings": [], "next_step": null, "fixable": false, "clean": false, "override_reason": null, "duration_ms": 3}');
INSERT INTO "verifications" VALUES(9,'ver_bfab515805bb','VERIFIED',NULL,NULL,'/tmp/foremerge-release/shop/.git',1,'{"id": "ver_bfab515805bb", "commit": "315702aa850ce5bd8aa1df6073408749664f8d53", "tree": "a198ba48709ad199869fcfa61a17f9cb8a093013", "branch": "landing in origin/main", "worktree": "/tmp/foremerge-release/shop/.git", "trunk": "main", "trunk_commit": "333d6bdb3864bcf46475aeb4c0b30651faab01de", "policy": "strict", "started_at": "2027-01-02T11:28:20.588Z", "verdict": "VERIFIED", "reason": null, "reasons": [], "intent_id": null, "changeset_id": null, "checks": [{"name": "build", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 2, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_bfab515805bb-1-build.log", "output_tail": "", "command": "test -f ../vendor/library.txt", "cpu_ms": 1, "peak_memory_bytes": 10604544, "reused_from": null, "why": "files changed", "flaky": false, "key": "18644236f389010c47789bf7f1588a80"}, {"name": "test", "status": "passed", "reused": false, "exit_code": 0, "duration_ms": 4, "log": "/tmp/foremerge-release/shop/.git/foremerge-gate/logs/2027-01-02/ver_bfab515805bb-2-test.log", "output_tail": "good\n", "command": "cat state.txt && grep -qx good state.txt", "cpu_ms": 2, "peak_memory_bytes": 10473472, "reused_from": null, "why": "files, earlier checks changed", "flaky": false, "key": "5e087cf7ac9f5751202ff52c50c316b5"}], "findings": [], "next_step": null, "fixable": false, "clean": true, "override_reason": null, "duration_ms": 40}');
CREATE UNIQUE INDEX changesets_by_intent ON changesets (intent_id, git_ref);
CREATE INDEX changesets_by_commit ON changesets (git_ref);
CREATE INDEX changesets_by_status ON changesets (status, seq);
CREATE INDEX agents_by_name ON agents (name, seq);
CREATE INDEX agents_by_worktree ON agents (worktree, seq);
CREATE INDEX intents_by_branch ON intents (branch, seq);
CREATE INDEX intents_by_worktree ON intents (worktree, status);
CREATE INDEX intents_by_agent ON intents (agent_id, status);
CREATE INDEX intents_by_status ON intents (status, seq);
CREATE INDEX terms_by_intent ON terms (intent_seq);
CREATE INDEX conflicts_by_source ON conflicts (source_intent_id, status);
CREATE INDEX conflicts_by_target ON conflicts (target_intent_id, status);
CREATE INDEX conflicts_by_status ON conflicts (status, severity, seq, expires_at);
CREATE INDEX detections_by_conflict ON detections (conflict_id, seq);
CREATE INDEX claims_by_intent ON claims (intent_id);
CREATE INDEX claims_by_stem ON claims (stem);
CREATE INDEX claims_by_expiry ON claims (expires_at);
CREATE INDEX assessments_by_intent ON assessments (intent_id, seq);
CREATE INDEX messages_by_recipient ON messages (to_agent_id, read_at, seq);
CREATE INDEX landings_by_changeset ON landings (changeset_id, seq);
CREATE INDEX landings_by_state ON landings (state, seq);
CREATE INDEX tasks_by_state ON tasks (state, seq);
CREATE INDEX verifications_by_intent ON verifications (intent_id, seq);
CREATE INDEX verifications_by_changeset ON verifications (changeset_id, seq);
CREATE INDEX verifications_by_verdict ON verifications (verdict, seq);
CREATE INDEX verifications_by_worktree ON verifications (worktree, seq);
CREATE INDEX check_runs_by_key ON check_runs (key, passed, seq);
CREATE INDEX check_runs_by_name ON check_runs (name, seq);
CREATE INDEX check_runs_by_worktree ON check_runs (worktree, name, seq);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',65);
COMMIT;
PRAGMA journal_mode = wal;
PRAGMA application_id = 1179469652;
PRAGMA user_version = 1;
