-- A journal as format 1 wrote it. Every later version must open it, so it is never edited.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE record (body TEXT NOT NULL, persisted_values, passing_values);
INSERT INTO "record" VALUES('{"opened":{"run_id":"20270102-131606-157604902","at":"2027-01-02T13:16:06.160727617Z","workflow":"workflow.md","inputs":{"n":21},"options":{"jobs":null,"no_cache":false,"allow_unchecked":false,"out":null},"estimate":{"duration_ms":null,"cost_usd":null},"state_file":"state.json","steps":[{"id":"1","task":"make","executor":"Worker","rank":0,"max_attempts":1,"stamp":{"definition":"384a9f0d9b564187548b707085606a42","input:n":"300843051147a342bc6e6caac68b1b28"}},{"id":"2","task":"waitForFile","executor":"Worker","rank":1,"max_attempts":2,"stamp":{"definition":"6931523812630de6a6ce7d540b200711"}}]}}',NULL,NULL);
INSERT INTO "record" VALUES('{"started":{"step":0,"attempt":1}}',NULL,NULL);
INSERT INTO "record" VALUES('{"settled":{"step":0,"status":"succeeded","duration_ms":5,"cost_usd":0.0,"checks":[{"phase":"post-condition","description":"kept > n","result":"passed","by":"code","blocking":true}],"outputs":[{"name":"kept","persisted":true,"is_result":true},{"name":"passing","persisted":false,"is_result":false}]}}','{"kept":42}','{"passing":"ação"}');
INSERT INTO "record" VALUES('{"started":{"step":1,"attempt":1}}',NULL,NULL);
INSERT INTO "record" VALUES('{"try_failed":{"step":1,"error":"not open yet","cost_usd":0.0,"retry_in_ms":0}}',NULL,NULL);
INSERT INTO "record" VALUES('{"started":{"step":1,"attempt":2}}',NULL,NULL);
INSERT INTO "record" VALUES('{"try_failed":{"step":1,"error":"not open yet","cost_usd":0.0,"retry_in_ms":null}}',NULL,NULL);
INSERT INTO "record" VALUES('{"settled":{"step":1,"status":"failed","duration_ms":14,"cost_usd":0.0,"error":"not open yet"}}',NULL,NULL);
INSERT INTO "record" VALUES('{"ended":{"status":"failed","duration_ms":19,"error":"Step 2 failed"}}',NULL,NULL);
CREATE TABLE summary (body TEXT NOT NULL);
INSERT INTO "summary" VALUES('{"run_id":"20270102-131606-157604902","workflow":"workflow.md","status":"failed","started_at":"2027-01-02T13:16:06.160727617Z","duration_ms":19,"steps":2,"cost_usd":0.0}');
COMMIT;
