// Written by scripts/kubernetes-fields.js. A row is a message, and then its fields as NUMBER:NAME:TYPE.
// After a kind, @ gives the first minor release that has it, of those that were read.
// After a name, ? is Go's omitempty and ! its omitzero. A field with no name is inlined.
// Before a type, * is a pointer, [] a list and {} a map. A type that begins with a dot is of the row's API version.
export const FIELD_TABLE: string = `
admission.k8s.io/v1.AdmissionRequest 1:uid:string 2:kind:meta/v1.GroupVersionKind 3:resource:meta/v1.GroupVersionResource 4:subResource?:string 13:requestKind?:*meta/v1.GroupVersionKind 14:requestResource?:*meta/v1.GroupVersionResource 15:requestSubResource?:string 5:name?:string 6:namespace?:string 7:operation:string 8:userInfo:authentication.k8s.io/v1.UserInfo 9:object?:RawExtension 10:oldObject?:RawExtension 11:dryRun?:*bool 12:options?:RawExtension
admission.k8s.io/v1.AdmissionResponse 1:uid:string 2:allowed:bool 3:status?:*meta/v1.Status 4:patch?:bytes 5:patchType?:*string 6:auditAnnotations?:{}string 7:warnings?:[]string
admission.k8s.io/v1.AdmissionReview@19 1:request?:*.AdmissionRequest 2:response?:*.AdmissionResponse
admission.k8s.io/v1beta1.AdmissionRequest 1:uid:string 2:kind:meta/v1.GroupVersionKind 3:resource:meta/v1.GroupVersionResource 4:subResource?:string 13:requestKind?:*meta/v1.GroupVersionKind 14:requestResource?:*meta/v1.GroupVersionResource 15:requestSubResource?:string 5:name?:string 6:namespace?:string 7:operation:string 8:userInfo:authentication.k8s.io/v1.UserInfo 9:object?:RawExtension 10:oldObject?:RawExtension 11:dryRun?:*bool 12:options?:RawExtension
admission.k8s.io/v1beta1.AdmissionResponse 1:uid:string 2:allowed:bool 3:status?:*meta/v1.Status 4:patch?:bytes 5:patchType?:*string 6:auditAnnotations?:{}string 7:warnings?:[]string
admission.k8s.io/v1beta1.AdmissionReview@19 1:request?:*.AdmissionRequest 2:response?:*.AdmissionResponse
admissionregistration.k8s.io/v1.ApplyConfiguration 1:expression?:string
admissionregistration.k8s.io/v1.AuditAnnotation 1:key:string 2:valueExpression:string
admissionregistration.k8s.io/v1.ExpressionWarning 2:fieldRef:string 3:warning:string
admissionregistration.k8s.io/v1.JSONPatch 1:expression?:string
admissionregistration.k8s.io/v1.MatchCondition 1:name:string 2:expression:string
admissionregistration.k8s.io/v1.MatchResources 1:namespaceSelector?:*meta/v1.LabelSelector 2:objectSelector?:*meta/v1.LabelSelector 3:resourceRules?:[].NamedRuleWithOperations 4:excludeResourceRules?:[].NamedRuleWithOperations 7:matchPolicy?:*string
admissionregistration.k8s.io/v1.MutatingAdmissionPolicy@36 1:metadata?:meta/v1.ObjectMeta 2:spec?:.MutatingAdmissionPolicySpec
admissionregistration.k8s.io/v1.MutatingAdmissionPolicyBinding@36 1:metadata?:meta/v1.ObjectMeta 2:spec?:.MutatingAdmissionPolicyBindingSpec
admissionregistration.k8s.io/v1.MutatingAdmissionPolicyBindingSpec 1:policyName?:string 2:paramRef?:*.ParamRef 3:matchResources?:*.MatchResources
admissionregistration.k8s.io/v1.MutatingAdmissionPolicySpec 1:paramKind?:*.ParamKind 2:matchConstraints?:*.MatchResources 3:variables?:[].Variable 4:mutations?:[].Mutation 5:failurePolicy?:*string 6:matchConditions?:[].MatchCondition 7:reinvocationPolicy?:string
admissionregistration.k8s.io/v1.MutatingWebhook 1:name:string 2:clientConfig:.WebhookClientConfig 3:rules?:[].RuleWithOperations 4:failurePolicy?:*string 9:matchPolicy?:*string 5:namespaceSelector?:*meta/v1.LabelSelector 11:objectSelector?:*meta/v1.LabelSelector 6:sideEffects:*string 7:timeoutSeconds?:*int32 8:admissionReviewVersions:[]string 10:reinvocationPolicy?:*string 12:matchConditions?:[].MatchCondition
admissionregistration.k8s.io/v1.MutatingWebhookConfiguration@19 1:metadata?:meta/v1.ObjectMeta 2:webhooks?:[].MutatingWebhook
admissionregistration.k8s.io/v1.Mutation 2:patchType:string 3:applyConfiguration?:*.ApplyConfiguration 4:jsonPatch?:*.JSONPatch
admissionregistration.k8s.io/v1.NamedRuleWithOperations 1:resourceNames?:[]string 2::.RuleWithOperations
admissionregistration.k8s.io/v1.ParamKind 1:apiVersion?:string 2:kind?:string
admissionregistration.k8s.io/v1.ParamRef 1:name?:string 2:namespace?:string 3:selector?:*meta/v1.LabelSelector 4:parameterNotFoundAction?:*string
admissionregistration.k8s.io/v1.Rule 1:apiGroups?:[]string 2:apiVersions?:[]string 3:resources?:[]string 4:scope?:*string
admissionregistration.k8s.io/v1.RuleWithOperations 1:operations?:[]string 2::.Rule
admissionregistration.k8s.io/v1.ServiceReference 1:namespace:string 2:name:string 3:path?:*string 4:port?:*int32
admissionregistration.k8s.io/v1.TypeChecking 1:expressionWarnings?:[].ExpressionWarning
admissionregistration.k8s.io/v1.ValidatingAdmissionPolicy@30 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ValidatingAdmissionPolicySpec 3:status?:.ValidatingAdmissionPolicyStatus
admissionregistration.k8s.io/v1.ValidatingAdmissionPolicyBinding@30 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ValidatingAdmissionPolicyBindingSpec
admissionregistration.k8s.io/v1.ValidatingAdmissionPolicyBindingSpec 1:policyName?:string 2:paramRef?:*.ParamRef 3:matchResources?:*.MatchResources 4:validationActions?:[]string
admissionregistration.k8s.io/v1.ValidatingAdmissionPolicySpec 1:paramKind?:*.ParamKind 2:matchConstraints?:*.MatchResources 3:validations?:[].Validation 4:failurePolicy?:*string 5:auditAnnotations?:[].AuditAnnotation 6:matchConditions?:[].MatchCondition 7:variables?:[].Variable
admissionregistration.k8s.io/v1.ValidatingAdmissionPolicyStatus 1:observedGeneration?:int64 2:typeChecking?:*.TypeChecking 3:conditions?:[]meta/v1.Condition
admissionregistration.k8s.io/v1.ValidatingWebhook 1:name:string 2:clientConfig:.WebhookClientConfig 3:rules?:[].RuleWithOperations 4:failurePolicy?:*string 9:matchPolicy?:*string 5:namespaceSelector?:*meta/v1.LabelSelector 10:objectSelector?:*meta/v1.LabelSelector 6:sideEffects:*string 7:timeoutSeconds?:*int32 8:admissionReviewVersions:[]string 11:matchConditions?:[].MatchCondition
admissionregistration.k8s.io/v1.ValidatingWebhookConfiguration@19 1:metadata?:meta/v1.ObjectMeta 2:webhooks?:[].ValidatingWebhook
admissionregistration.k8s.io/v1.Validation 1:expression:string 2:message?:string 3:reason?:*string 4:messageExpression?:string
admissionregistration.k8s.io/v1.Variable 1:name:string 2:expression:string
admissionregistration.k8s.io/v1.WebhookClientConfig 3:url?:*string 1:service?:*.ServiceReference 2:caBundle?:bytes
admissionregistration.k8s.io/v1alpha1.ApplyConfiguration 1:expression?:string
admissionregistration.k8s.io/v1alpha1.AuditAnnotation 1:key:string 2:valueExpression:string
admissionregistration.k8s.io/v1alpha1.ExpressionWarning 2:fieldRef:string 3:warning:string
admissionregistration.k8s.io/v1alpha1.JSONPatch 1:expression?:string
admissionregistration.k8s.io/v1alpha1.MatchCondition 1:name:string 2:expression:string
admissionregistration.k8s.io/v1alpha1.MatchResources 1:namespaceSelector?:*meta/v1.LabelSelector 2:objectSelector?:*meta/v1.LabelSelector 3:resourceRules?:[].NamedRuleWithOperations 4:excludeResourceRules?:[].NamedRuleWithOperations 7:matchPolicy?:*string
admissionregistration.k8s.io/v1alpha1.MutatingAdmissionPolicy@32 1:metadata?:meta/v1.ObjectMeta 2:spec?:.MutatingAdmissionPolicySpec
admissionregistration.k8s.io/v1alpha1.MutatingAdmissionPolicyBinding@32 1:metadata?:meta/v1.ObjectMeta 2:spec?:.MutatingAdmissionPolicyBindingSpec
admissionregistration.k8s.io/v1alpha1.MutatingAdmissionPolicyBindingSpec 1:policyName?:string 2:paramRef?:*.ParamRef 3:matchResources?:*.MatchResources
admissionregistration.k8s.io/v1alpha1.MutatingAdmissionPolicySpec 1:paramKind?:*.ParamKind 2:matchConstraints?:*.MatchResources 3:variables?:[].Variable 4:mutations?:[].Mutation 5:failurePolicy?:*string 6:matchConditions?:[].MatchCondition 7:reinvocationPolicy?:string
admissionregistration.k8s.io/v1alpha1.Mutation 2:patchType:string 3:applyConfiguration?:*.ApplyConfiguration 4:jsonPatch?:*.JSONPatch
admissionregistration.k8s.io/v1alpha1.NamedRuleWithOperations 1:resourceNames?:[]string 2::admissionregistration.k8s.io/v1.RuleWithOperations
admissionregistration.k8s.io/v1alpha1.ParamKind 1:apiVersion?:string 2:kind?:string
admissionregistration.k8s.io/v1alpha1.ParamRef 1:name?:string 2:namespace?:string 3:selector?:*meta/v1.LabelSelector 4:parameterNotFoundAction?:*string
admissionregistration.k8s.io/v1alpha1.TypeChecking 1:expressionWarnings?:[].ExpressionWarning
admissionregistration.k8s.io/v1alpha1.ValidatingAdmissionPolicy@26 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ValidatingAdmissionPolicySpec 3:status?:.ValidatingAdmissionPolicyStatus
admissionregistration.k8s.io/v1alpha1.ValidatingAdmissionPolicyBinding@26 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ValidatingAdmissionPolicyBindingSpec
admissionregistration.k8s.io/v1alpha1.ValidatingAdmissionPolicyBindingSpec 1:policyName?:string 2:paramRef?:*.ParamRef 3:matchResources?:*.MatchResources 4:validationActions?:[]string
admissionregistration.k8s.io/v1alpha1.ValidatingAdmissionPolicySpec 1:paramKind?:*.ParamKind 2:matchConstraints?:*.MatchResources 3:validations?:[].Validation 4:failurePolicy?:*string 5:auditAnnotations?:[].AuditAnnotation 6:matchConditions?:[].MatchCondition 7:variables?:[].Variable
admissionregistration.k8s.io/v1alpha1.ValidatingAdmissionPolicyStatus 1:observedGeneration?:int64 2:typeChecking?:*.TypeChecking 3:conditions?:[]meta/v1.Condition
admissionregistration.k8s.io/v1alpha1.Validation 1:expression:string 2:message?:string 3:reason?:*string 4:messageExpression?:string
admissionregistration.k8s.io/v1alpha1.Variable 1:name:string 2:expression:string
admissionregistration.k8s.io/v1beta1.ApplyConfiguration 1:expression?:string
admissionregistration.k8s.io/v1beta1.AuditAnnotation 1:key:string 2:valueExpression:string
admissionregistration.k8s.io/v1beta1.ExpressionWarning 2:fieldRef:string 3:warning:string
admissionregistration.k8s.io/v1beta1.JSONPatch 1:expression?:string
admissionregistration.k8s.io/v1beta1.MatchCondition 1:name:string 2:expression:string
admissionregistration.k8s.io/v1beta1.MatchResources 1:namespaceSelector?:*meta/v1.LabelSelector 2:objectSelector?:*meta/v1.LabelSelector 3:resourceRules?:[].NamedRuleWithOperations 4:excludeResourceRules?:[].NamedRuleWithOperations 7:matchPolicy?:*string
admissionregistration.k8s.io/v1beta1.MutatingAdmissionPolicy@34 1:metadata?:meta/v1.ObjectMeta 2:spec?:.MutatingAdmissionPolicySpec
admissionregistration.k8s.io/v1beta1.MutatingAdmissionPolicyBinding@34 1:metadata?:meta/v1.ObjectMeta 2:spec?:.MutatingAdmissionPolicyBindingSpec
admissionregistration.k8s.io/v1beta1.MutatingAdmissionPolicyBindingSpec 1:policyName?:string 2:paramRef?:*.ParamRef 3:matchResources?:*.MatchResources
admissionregistration.k8s.io/v1beta1.MutatingAdmissionPolicySpec 1:paramKind?:*.ParamKind 2:matchConstraints?:*.MatchResources 3:variables?:[].Variable 4:mutations?:[].Mutation 5:failurePolicy?:*string 6:matchConditions?:[].MatchCondition 7:reinvocationPolicy?:string
admissionregistration.k8s.io/v1beta1.MutatingWebhook 1:name:string 2:clientConfig:.WebhookClientConfig 3:rules?:[]admissionregistration.k8s.io/v1.RuleWithOperations 4:failurePolicy?:*string 9:matchPolicy?:*string 5:namespaceSelector?:*meta/v1.LabelSelector 11:objectSelector?:*meta/v1.LabelSelector 6:sideEffects?:*string 7:timeoutSeconds?:*int32 8:admissionReviewVersions?:[]string 10:reinvocationPolicy?:*string 12:matchConditions?:[].MatchCondition
admissionregistration.k8s.io/v1beta1.MutatingWebhookConfiguration@19 1:metadata?:meta/v1.ObjectMeta 2:webhooks?:[].MutatingWebhook
admissionregistration.k8s.io/v1beta1.Mutation 2:patchType:string 3:applyConfiguration?:*.ApplyConfiguration 4:jsonPatch?:*.JSONPatch
admissionregistration.k8s.io/v1beta1.NamedRuleWithOperations 1:resourceNames?:[]string 2::admissionregistration.k8s.io/v1.RuleWithOperations
admissionregistration.k8s.io/v1beta1.ParamKind 1:apiVersion?:string 2:kind?:string
admissionregistration.k8s.io/v1beta1.ParamRef 1:name?:string 2:namespace?:string 3:selector?:*meta/v1.LabelSelector 4:parameterNotFoundAction?:*string
admissionregistration.k8s.io/v1beta1.ServiceReference 1:namespace:string 2:name:string 3:path?:*string 4:port?:*int32
admissionregistration.k8s.io/v1beta1.TypeChecking 1:expressionWarnings?:[].ExpressionWarning
admissionregistration.k8s.io/v1beta1.ValidatingAdmissionPolicy@28 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ValidatingAdmissionPolicySpec 3:status?:.ValidatingAdmissionPolicyStatus
admissionregistration.k8s.io/v1beta1.ValidatingAdmissionPolicyBinding@28 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ValidatingAdmissionPolicyBindingSpec
admissionregistration.k8s.io/v1beta1.ValidatingAdmissionPolicyBindingSpec 1:policyName?:string 2:paramRef?:*.ParamRef 3:matchResources?:*.MatchResources 4:validationActions?:[]string
admissionregistration.k8s.io/v1beta1.ValidatingAdmissionPolicySpec 1:paramKind?:*.ParamKind 2:matchConstraints?:*.MatchResources 3:validations?:[].Validation 4:failurePolicy?:*string 5:auditAnnotations?:[].AuditAnnotation 6:matchConditions?:[].MatchCondition 7:variables?:[].Variable
admissionregistration.k8s.io/v1beta1.ValidatingAdmissionPolicyStatus 1:observedGeneration?:int64 2:typeChecking?:*.TypeChecking 3:conditions?:[]meta/v1.Condition
admissionregistration.k8s.io/v1beta1.ValidatingWebhook 1:name:string 2:clientConfig:.WebhookClientConfig 3:rules?:[]admissionregistration.k8s.io/v1.RuleWithOperations 4:failurePolicy?:*string 9:matchPolicy?:*string 5:namespaceSelector?:*meta/v1.LabelSelector 10:objectSelector?:*meta/v1.LabelSelector 6:sideEffects?:*string 7:timeoutSeconds?:*int32 8:admissionReviewVersions?:[]string 11:matchConditions?:[].MatchCondition
admissionregistration.k8s.io/v1beta1.ValidatingWebhookConfiguration@19 1:metadata?:meta/v1.ObjectMeta 2:webhooks?:[].ValidatingWebhook
admissionregistration.k8s.io/v1beta1.Validation 1:expression:string 2:message?:string 3:reason?:*string 4:messageExpression?:string
admissionregistration.k8s.io/v1beta1.Variable 1:name:string 2:expression:string
admissionregistration.k8s.io/v1beta1.WebhookClientConfig 3:url?:*string 1:service?:*.ServiceReference 2:caBundle?:bytes
apidiscovery.k8s.io/v2.APIGroupDiscovery@30 1:metadata?:meta/v1.ObjectMeta 2:versions?:[].APIVersionDiscovery
apidiscovery.k8s.io/v2.APIResourceDiscovery 1:resource:string 2:responseKind?:*meta/v1.GroupVersionKind 3:scope:string 4:singularResource:string 5:verbs:[]string 6:shortNames?:[]string 7:categories?:[]string 8:subresources?:[].APISubresourceDiscovery
apidiscovery.k8s.io/v2.APISubresourceDiscovery 1:subresource:string 2:responseKind?:*meta/v1.GroupVersionKind 3:acceptedTypes?:[]meta/v1.GroupVersionKind 4:verbs:[]string
apidiscovery.k8s.io/v2.APIVersionDiscovery 1:version:string 2:resources?:[].APIResourceDiscovery 3:freshness?:string
apidiscovery.k8s.io/v2beta1.APIGroupDiscovery@26 1:metadata?:meta/v1.ObjectMeta 2:versions?:[].APIVersionDiscovery
apidiscovery.k8s.io/v2beta1.APIResourceDiscovery 1:resource:string 2:responseKind?:*meta/v1.GroupVersionKind 3:scope:string 4:singularResource:string 5:verbs:[]string 6:shortNames?:[]string 7:categories?:[]string 8:subresources?:[].APISubresourceDiscovery
apidiscovery.k8s.io/v2beta1.APISubresourceDiscovery 1:subresource:string 2:responseKind?:*meta/v1.GroupVersionKind 3:acceptedTypes?:[]meta/v1.GroupVersionKind 4:verbs:[]string
apidiscovery.k8s.io/v2beta1.APIVersionDiscovery 1:version:string 2:resources?:[].APIResourceDiscovery 3:freshness?:string
apps/v1.ControllerRevision@19 1:metadata?:meta/v1.ObjectMeta 2:data:RawExtension 3:revision:int64
apps/v1.DaemonSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DaemonSetSpec 3:status?:.DaemonSetStatus
apps/v1.DaemonSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1.DaemonSetSpec 1:selector:*meta/v1.LabelSelector 2:template:v1.PodTemplateSpec 3:updateStrategy?:.DaemonSetUpdateStrategy 4:minReadySeconds?:int32 6:revisionHistoryLimit?:*int32
apps/v1.DaemonSetStatus 1:currentNumberScheduled:int32 2:numberMisscheduled:int32 3:desiredNumberScheduled:int32 4:numberReady:int32 5:observedGeneration?:int64 6:updatedNumberScheduled?:int32 7:numberAvailable?:int32 8:numberUnavailable?:int32 9:collisionCount?:*int32 10:conditions?:[].DaemonSetCondition
apps/v1.DaemonSetUpdateStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDaemonSet
apps/v1.Deployment@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DeploymentSpec 3:status?:.DeploymentStatus
apps/v1.DeploymentCondition 1:type:string 2:status:string 6:lastUpdateTime?:Time 7:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1.DeploymentSpec 1:replicas?:*int32 2:selector:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:strategy?:.DeploymentStrategy 5:minReadySeconds?:int32 6:revisionHistoryLimit?:*int32 7:paused?:bool 9:progressDeadlineSeconds?:*int32
apps/v1.DeploymentStatus 1:observedGeneration?:int64 2:replicas?:int32 3:updatedReplicas?:int32 7:readyReplicas?:int32 4:availableReplicas?:int32 5:unavailableReplicas?:int32 6:conditions?:[].DeploymentCondition 8:collisionCount?:*int32 9:terminatingReplicas?:*int32
apps/v1.DeploymentStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDeployment
apps/v1.ReplicaSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ReplicaSetSpec 3:status?:.ReplicaSetStatus
apps/v1.ReplicaSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1.ReplicaSetSpec 1:replicas?:*int32 4:minReadySeconds?:int32 2:selector:*meta/v1.LabelSelector 3:template?:v1.PodTemplateSpec
apps/v1.ReplicaSetStatus 1:replicas:int32 2:fullyLabeledReplicas?:int32 4:readyReplicas?:int32 5:availableReplicas?:int32 3:observedGeneration?:int64 6:conditions?:[].ReplicaSetCondition 7:terminatingReplicas?:*int32
apps/v1.RollingUpdateDaemonSet 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
apps/v1.RollingUpdateDeployment 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
apps/v1.RollingUpdateStatefulSetStrategy 1:partition?:*int32 2:maxUnavailable?:*IntOrString
apps/v1.StatefulSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.StatefulSetSpec 3:status?:.StatefulSetStatus
apps/v1.StatefulSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1.StatefulSetOrdinals 1:start:int32
apps/v1.StatefulSetPersistentVolumeClaimRetentionPolicy 1:whenDeleted?:string 2:whenScaled?:string
apps/v1.StatefulSetSpec 1:replicas?:*int32 2:selector:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:volumeClaimTemplates?:[]v1.PersistentVolumeClaim 5:serviceName:string 6:podManagementPolicy?:string 7:updateStrategy?:.StatefulSetUpdateStrategy 8:revisionHistoryLimit?:*int32 9:minReadySeconds?:int32 10:persistentVolumeClaimRetentionPolicy?:*.StatefulSetPersistentVolumeClaimRetentionPolicy 11:ordinals?:*.StatefulSetOrdinals
apps/v1.StatefulSetStatus 1:observedGeneration?:int64 2:replicas:int32 3:readyReplicas?:int32 4:currentReplicas?:int32 5:updatedReplicas?:int32 6:currentRevision?:string 7:updateRevision?:string 9:collisionCount?:*int32 10:conditions?:[].StatefulSetCondition 11:availableReplicas:int32
apps/v1.StatefulSetUpdateStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateStatefulSetStrategy
apps/v1beta1.ControllerRevision@19 1:metadata?:meta/v1.ObjectMeta 2:data:RawExtension 3:revision:int64
apps/v1beta1.Deployment@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DeploymentSpec 3:status?:.DeploymentStatus
apps/v1beta1.DeploymentCondition 1:type:string 2:status:string 6:lastUpdateTime?:Time 7:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1beta1.DeploymentRollback@19 1:name:string 2:updatedAnnotations?:{}string 3:rollbackTo:.RollbackConfig
apps/v1beta1.DeploymentSpec 1:replicas?:*int32 2:selector?:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:strategy?:.DeploymentStrategy 5:minReadySeconds?:int32 6:revisionHistoryLimit?:*int32 7:paused?:bool 8:rollbackTo?:*.RollbackConfig 9:progressDeadlineSeconds?:*int32
apps/v1beta1.DeploymentStatus 1:observedGeneration?:int64 2:replicas?:int32 3:updatedReplicas?:int32 7:readyReplicas?:int32 4:availableReplicas?:int32 5:unavailableReplicas?:int32 6:conditions?:[].DeploymentCondition 8:collisionCount?:*int32 9:terminatingReplicas?:*int32
apps/v1beta1.DeploymentStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDeployment
apps/v1beta1.RollbackConfig 1:revision?:int64
apps/v1beta1.RollingUpdateDeployment 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
apps/v1beta1.RollingUpdateStatefulSetStrategy 1:partition?:*int32 2:maxUnavailable?:*IntOrString
apps/v1beta1.Scale@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ScaleSpec 3:status?:.ScaleStatus
apps/v1beta1.ScaleSpec 1:replicas?:int32
apps/v1beta1.ScaleStatus 1:replicas:int32 2:selector?:{}string 3:targetSelector?:string
apps/v1beta1.StatefulSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.StatefulSetSpec 3:status?:.StatefulSetStatus
apps/v1beta1.StatefulSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1beta1.StatefulSetOrdinals 1:start:int32
apps/v1beta1.StatefulSetPersistentVolumeClaimRetentionPolicy 1:whenDeleted?:string 2:whenScaled?:string
apps/v1beta1.StatefulSetSpec 1:replicas?:*int32 2:selector?:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:volumeClaimTemplates?:[]v1.PersistentVolumeClaim 5:serviceName:string 6:podManagementPolicy?:string 7:updateStrategy?:.StatefulSetUpdateStrategy 8:revisionHistoryLimit?:*int32 9:minReadySeconds?:int32 10:persistentVolumeClaimRetentionPolicy?:*.StatefulSetPersistentVolumeClaimRetentionPolicy 11:ordinals?:*.StatefulSetOrdinals
apps/v1beta1.StatefulSetStatus 1:observedGeneration?:*int64 2:replicas:int32 3:readyReplicas?:int32 4:currentReplicas?:int32 5:updatedReplicas?:int32 6:currentRevision?:string 7:updateRevision?:string 9:collisionCount?:*int32 10:conditions?:[].StatefulSetCondition 11:availableReplicas:int32
apps/v1beta1.StatefulSetUpdateStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateStatefulSetStrategy
apps/v1beta2.ControllerRevision@19 1:metadata?:meta/v1.ObjectMeta 2:data:RawExtension 3:revision:int64
apps/v1beta2.DaemonSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DaemonSetSpec 3:status?:.DaemonSetStatus
apps/v1beta2.DaemonSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1beta2.DaemonSetSpec 1:selector:*meta/v1.LabelSelector 2:template:v1.PodTemplateSpec 3:updateStrategy?:.DaemonSetUpdateStrategy 4:minReadySeconds?:int32 6:revisionHistoryLimit?:*int32
apps/v1beta2.DaemonSetStatus 1:currentNumberScheduled:int32 2:numberMisscheduled:int32 3:desiredNumberScheduled:int32 4:numberReady:int32 5:observedGeneration?:int64 6:updatedNumberScheduled?:int32 7:numberAvailable?:int32 8:numberUnavailable?:int32 9:collisionCount?:*int32 10:conditions?:[].DaemonSetCondition
apps/v1beta2.DaemonSetUpdateStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDaemonSet
apps/v1beta2.Deployment@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DeploymentSpec 3:status?:.DeploymentStatus
apps/v1beta2.DeploymentCondition 1:type:string 2:status:string 6:lastUpdateTime?:Time 7:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1beta2.DeploymentSpec 1:replicas?:*int32 2:selector:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:strategy?:.DeploymentStrategy 5:minReadySeconds?:int32 6:revisionHistoryLimit?:*int32 7:paused?:bool 9:progressDeadlineSeconds?:*int32
apps/v1beta2.DeploymentStatus 1:observedGeneration?:int64 2:replicas?:int32 3:updatedReplicas?:int32 7:readyReplicas?:int32 4:availableReplicas?:int32 5:unavailableReplicas?:int32 6:conditions?:[].DeploymentCondition 8:collisionCount?:*int32 9:terminatingReplicas?:*int32
apps/v1beta2.DeploymentStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDeployment
apps/v1beta2.ReplicaSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ReplicaSetSpec 3:status?:.ReplicaSetStatus
apps/v1beta2.ReplicaSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1beta2.ReplicaSetSpec 1:replicas?:*int32 4:minReadySeconds?:int32 2:selector:*meta/v1.LabelSelector 3:template?:v1.PodTemplateSpec
apps/v1beta2.ReplicaSetStatus 1:replicas:int32 2:fullyLabeledReplicas?:int32 4:readyReplicas?:int32 5:availableReplicas?:int32 3:observedGeneration?:int64 6:conditions?:[].ReplicaSetCondition 7:terminatingReplicas?:*int32
apps/v1beta2.RollingUpdateDaemonSet 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
apps/v1beta2.RollingUpdateDeployment 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
apps/v1beta2.RollingUpdateStatefulSetStrategy 1:partition?:*int32 2:maxUnavailable?:*IntOrString
apps/v1beta2.Scale@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ScaleSpec 3:status?:.ScaleStatus
apps/v1beta2.ScaleSpec 1:replicas?:int32
apps/v1beta2.ScaleStatus 1:replicas:int32 2:selector?:{}string 3:targetSelector?:string
apps/v1beta2.StatefulSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.StatefulSetSpec 3:status?:.StatefulSetStatus
apps/v1beta2.StatefulSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
apps/v1beta2.StatefulSetOrdinals 1:start:int32
apps/v1beta2.StatefulSetPersistentVolumeClaimRetentionPolicy 1:whenDeleted?:string 2:whenScaled?:string
apps/v1beta2.StatefulSetSpec 1:replicas?:*int32 2:selector:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:volumeClaimTemplates?:[]v1.PersistentVolumeClaim 5:serviceName:string 6:podManagementPolicy?:string 7:updateStrategy?:.StatefulSetUpdateStrategy 8:revisionHistoryLimit?:*int32 9:minReadySeconds?:int32 10:persistentVolumeClaimRetentionPolicy?:*.StatefulSetPersistentVolumeClaimRetentionPolicy 11:ordinals?:*.StatefulSetOrdinals
apps/v1beta2.StatefulSetStatus 1:observedGeneration?:int64 2:replicas:int32 3:readyReplicas?:int32 4:currentReplicas?:int32 5:updatedReplicas?:int32 6:currentRevision?:string 7:updateRevision?:string 9:collisionCount?:*int32 10:conditions?:[].StatefulSetCondition 11:availableReplicas:int32
apps/v1beta2.StatefulSetUpdateStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateStatefulSetStrategy
authentication.k8s.io/v1.BoundObjectReference 1:kind?:string 2:apiVersion?:string 3:name?:string 4:uid?:string
authentication.k8s.io/v1.SelfSubjectReview@28 1:metadata?:meta/v1.ObjectMeta 2:status?:.SelfSubjectReviewStatus
authentication.k8s.io/v1.SelfSubjectReviewStatus 1:userInfo?:.UserInfo
authentication.k8s.io/v1.TokenRequest@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.TokenRequestSpec 3:status?:.TokenRequestStatus
authentication.k8s.io/v1.TokenRequestSpec 1:audiences:[]string 4:expirationSeconds:*int64 3:boundObjectRef:*.BoundObjectReference 5:attestations?:{}Strings
authentication.k8s.io/v1.TokenRequestStatus 1:token:string 2:expirationTimestamp:Time
authentication.k8s.io/v1.TokenReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.TokenReviewSpec 3:status?:.TokenReviewStatus
authentication.k8s.io/v1.TokenReviewSpec 1:token?:string 2:audiences?:[]string
authentication.k8s.io/v1.TokenReviewStatus 1:authenticated?:bool 2:user?:.UserInfo 4:audiences?:[]string 3:error?:string
authentication.k8s.io/v1.UserInfo 1:username?:string 2:uid?:string 3:groups?:[]string 4:extra?:{}Strings
authentication.k8s.io/v1alpha1.SelfSubjectReview@26 1:metadata?:meta/v1.ObjectMeta 2:status?:.SelfSubjectReviewStatus
authentication.k8s.io/v1alpha1.SelfSubjectReviewStatus 1:userInfo?:authentication.k8s.io/v1.UserInfo
authentication.k8s.io/v1beta1.SelfSubjectReview@27 1:metadata?:meta/v1.ObjectMeta 2:status?:.SelfSubjectReviewStatus
authentication.k8s.io/v1beta1.SelfSubjectReviewStatus 1:userInfo?:authentication.k8s.io/v1.UserInfo
authentication.k8s.io/v1beta1.TokenReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.TokenReviewSpec 3:status?:.TokenReviewStatus
authentication.k8s.io/v1beta1.TokenReviewSpec 1:token?:string 2:audiences?:[]string
authentication.k8s.io/v1beta1.TokenReviewStatus 1:authenticated?:bool 2:user?:.UserInfo 4:audiences?:[]string 3:error?:string
authentication.k8s.io/v1beta1.UserInfo 1:username?:string 2:uid?:string 3:groups?:[]string 4:extra?:{}Strings
authorization.k8s.io/v1.FieldSelectorAttributes 1:rawSelector?:string 2:requirements?:[]meta/v1.FieldSelectorRequirement
authorization.k8s.io/v1.LabelSelectorAttributes 1:rawSelector?:string 2:requirements?:[]meta/v1.LabelSelectorRequirement
authorization.k8s.io/v1.LocalSubjectAccessReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SubjectAccessReviewSpec 3:status?:.SubjectAccessReviewStatus
authorization.k8s.io/v1.NonResourceAttributes 1:path?:string 2:verb?:string
authorization.k8s.io/v1.NonResourceRule 1:verbs:[]string 2:nonResourceURLs?:[]string
authorization.k8s.io/v1.ResourceAttributes 1:namespace?:string 2:verb?:string 3:group?:string 4:version?:string 5:resource?:string 6:subresource?:string 7:name?:string 8:fieldSelector?:*.FieldSelectorAttributes 9:labelSelector?:*.LabelSelectorAttributes
authorization.k8s.io/v1.ResourceRule 1:verbs:[]string 2:apiGroups?:[]string 3:resources?:[]string 4:resourceNames?:[]string
authorization.k8s.io/v1.SelfSubjectAccessReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SelfSubjectAccessReviewSpec 3:status?:.SubjectAccessReviewStatus
authorization.k8s.io/v1.SelfSubjectAccessReviewSpec 1:resourceAttributes?:*.ResourceAttributes 2:nonResourceAttributes?:*.NonResourceAttributes
authorization.k8s.io/v1.SelfSubjectRulesReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SelfSubjectRulesReviewSpec 3:status?:.SubjectRulesReviewStatus
authorization.k8s.io/v1.SelfSubjectRulesReviewSpec 1:namespace?:string
authorization.k8s.io/v1.SubjectAccessReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SubjectAccessReviewSpec 3:status?:.SubjectAccessReviewStatus
authorization.k8s.io/v1.SubjectAccessReviewSpec 1:resourceAttributes?:*.ResourceAttributes 2:nonResourceAttributes?:*.NonResourceAttributes 3:user?:string 4:groups?:[]string 5:extra?:{}Strings 6:uid?:string
authorization.k8s.io/v1.SubjectAccessReviewStatus 1:allowed:bool 4:denied?:bool 2:reason?:string 3:evaluationError?:string
authorization.k8s.io/v1.SubjectRulesReviewStatus 1:resourceRules:[].ResourceRule 2:nonResourceRules:[].NonResourceRule 3:incomplete:bool 4:evaluationError?:string
authorization.k8s.io/v1beta1.LocalSubjectAccessReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SubjectAccessReviewSpec 3:status?:.SubjectAccessReviewStatus
authorization.k8s.io/v1beta1.NonResourceAttributes 1:path?:string 2:verb?:string
authorization.k8s.io/v1beta1.NonResourceRule 1:verbs:[]string 2:nonResourceURLs?:[]string
authorization.k8s.io/v1beta1.ResourceAttributes 1:namespace?:string 2:verb?:string 3:group?:string 4:version?:string 5:resource?:string 6:subresource?:string 7:name?:string 8:fieldSelector?:*authorization.k8s.io/v1.FieldSelectorAttributes 9:labelSelector?:*authorization.k8s.io/v1.LabelSelectorAttributes
authorization.k8s.io/v1beta1.ResourceRule 1:verbs:[]string 2:apiGroups?:[]string 3:resources?:[]string 4:resourceNames?:[]string
authorization.k8s.io/v1beta1.SelfSubjectAccessReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SelfSubjectAccessReviewSpec 3:status?:.SubjectAccessReviewStatus
authorization.k8s.io/v1beta1.SelfSubjectAccessReviewSpec 1:resourceAttributes?:*.ResourceAttributes 2:nonResourceAttributes?:*.NonResourceAttributes
authorization.k8s.io/v1beta1.SelfSubjectRulesReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SelfSubjectRulesReviewSpec 3:status?:.SubjectRulesReviewStatus
authorization.k8s.io/v1beta1.SelfSubjectRulesReviewSpec 1:namespace?:string
authorization.k8s.io/v1beta1.SubjectAccessReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.SubjectAccessReviewSpec 3:status?:.SubjectAccessReviewStatus
authorization.k8s.io/v1beta1.SubjectAccessReviewSpec 1:resourceAttributes?:*.ResourceAttributes 2:nonResourceAttributes?:*.NonResourceAttributes 3:user?:string 4:group?:[]string 5:extra?:{}Strings 6:uid?:string
authorization.k8s.io/v1beta1.SubjectAccessReviewStatus 1:allowed:bool 4:denied?:bool 2:reason?:string 3:evaluationError?:string
authorization.k8s.io/v1beta1.SubjectRulesReviewStatus 1:resourceRules:[].ResourceRule 2:nonResourceRules:[].NonResourceRule 3:incomplete:bool 4:evaluationError?:string
autoscaling/v1.CrossVersionObjectReference 1:kind:string 2:name:string 3:apiVersion?:string
autoscaling/v1.HorizontalPodAutoscaler@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.HorizontalPodAutoscalerSpec 3:status?:.HorizontalPodAutoscalerStatus
autoscaling/v1.HorizontalPodAutoscalerSpec 1:scaleTargetRef:.CrossVersionObjectReference 2:minReplicas?:*int32 3:maxReplicas:int32 4:targetCPUUtilizationPercentage?:*int32
autoscaling/v1.HorizontalPodAutoscalerStatus 1:observedGeneration?:*int64 2:lastScaleTime?:*Time 3:currentReplicas:int32 4:desiredReplicas:int32 5:currentCPUUtilizationPercentage?:*int32
autoscaling/v1.Scale@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ScaleSpec 3:status?:.ScaleStatus
autoscaling/v1.ScaleSpec 1:replicas?:int32
autoscaling/v1.ScaleStatus 1:replicas:int32 2:selector?:string
autoscaling/v2.ContainerResourceMetricSource 1:name:string 2:target:.MetricTarget 3:container:string
autoscaling/v2.ContainerResourceMetricStatus 1:name:string 2:current:.MetricValueStatus 3:container:string
autoscaling/v2.CrossVersionObjectReference 1:kind:string 2:name:string 3:apiVersion?:string
autoscaling/v2.ExternalMetricSource 1:metric:.MetricIdentifier 2:target:.MetricTarget
autoscaling/v2.ExternalMetricStatus 1:metric:.MetricIdentifier 2:current:.MetricValueStatus
autoscaling/v2.HPAScalingPolicy 1:type:string 2:value:int32 3:periodSeconds:int32
autoscaling/v2.HPAScalingRules 3:stabilizationWindowSeconds?:*int32 1:selectPolicy?:*string 2:policies?:[].HPAScalingPolicy 4:tolerance?:*Quantity
autoscaling/v2.HorizontalPodAutoscaler@23 1:metadata?:meta/v1.ObjectMeta 2:spec?:.HorizontalPodAutoscalerSpec 3:status?:.HorizontalPodAutoscalerStatus
autoscaling/v2.HorizontalPodAutoscalerBehavior 1:scaleUp?:*.HPAScalingRules 2:scaleDown?:*.HPAScalingRules
autoscaling/v2.HorizontalPodAutoscalerCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string 6:observedGeneration?:*int64
autoscaling/v2.HorizontalPodAutoscalerSpec 1:scaleTargetRef:.CrossVersionObjectReference 2:minReplicas?:*int32 3:maxReplicas:int32 4:metrics?:[].MetricSpec 5:behavior?:*.HorizontalPodAutoscalerBehavior
autoscaling/v2.HorizontalPodAutoscalerStatus 1:observedGeneration?:*int64 2:lastScaleTime?:*Time 3:currentReplicas?:int32 4:desiredReplicas:int32 5:currentMetrics:[].MetricStatus 6:conditions?:[].HorizontalPodAutoscalerCondition
autoscaling/v2.MetricIdentifier 1:name:string 2:selector?:*meta/v1.LabelSelector
autoscaling/v2.MetricSpec 1:type:string 2:object?:*.ObjectMetricSource 3:pods?:*.PodsMetricSource 4:resource?:*.ResourceMetricSource 7:containerResource?:*.ContainerResourceMetricSource 5:external?:*.ExternalMetricSource
autoscaling/v2.MetricStatus 1:type:string 2:object?:*.ObjectMetricStatus 3:pods?:*.PodsMetricStatus 4:resource?:*.ResourceMetricStatus 7:containerResource?:*.ContainerResourceMetricStatus 5:external?:*.ExternalMetricStatus
autoscaling/v2.MetricTarget 1:type:string 2:value?:*Quantity 3:averageValue?:*Quantity 4:averageUtilization?:*int32
autoscaling/v2.MetricValueStatus 1:value?:*Quantity 2:averageValue?:*Quantity 3:averageUtilization?:*int32
autoscaling/v2.ObjectMetricSource 1:describedObject:.CrossVersionObjectReference 2:target:.MetricTarget 3:metric:.MetricIdentifier
autoscaling/v2.ObjectMetricStatus 1:metric:.MetricIdentifier 2:current:.MetricValueStatus 3:describedObject:.CrossVersionObjectReference
autoscaling/v2.PodsMetricSource 1:metric:.MetricIdentifier 2:target:.MetricTarget
autoscaling/v2.PodsMetricStatus 1:metric:.MetricIdentifier 2:current:.MetricValueStatus
autoscaling/v2.ResourceMetricSource 1:name:string 2:target:.MetricTarget
autoscaling/v2.ResourceMetricStatus 1:name:string 2:current:.MetricValueStatus
autoscaling/v2beta1.ContainerResourceMetricSource 1:name:string 2:targetAverageUtilization?:*int32 3:targetAverageValue?:*Quantity 4:container:string
autoscaling/v2beta1.ContainerResourceMetricStatus 1:name:string 2:currentAverageUtilization?:*int32 3:currentAverageValue:Quantity 4:container:string
autoscaling/v2beta1.CrossVersionObjectReference 1:kind:string 2:name:string 3:apiVersion?:string
autoscaling/v2beta1.ExternalMetricSource 1:metricName:string 2:metricSelector?:*meta/v1.LabelSelector 3:targetValue?:*Quantity 4:targetAverageValue?:*Quantity
autoscaling/v2beta1.ExternalMetricStatus 1:metricName:string 2:metricSelector?:*meta/v1.LabelSelector 3:currentValue:Quantity 4:currentAverageValue?:*Quantity
autoscaling/v2beta1.HorizontalPodAutoscaler@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.HorizontalPodAutoscalerSpec 3:status?:.HorizontalPodAutoscalerStatus
autoscaling/v2beta1.HorizontalPodAutoscalerCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
autoscaling/v2beta1.HorizontalPodAutoscalerSpec 1:scaleTargetRef:.CrossVersionObjectReference 2:minReplicas?:*int32 3:maxReplicas:int32 4:metrics?:[].MetricSpec
autoscaling/v2beta1.HorizontalPodAutoscalerStatus 1:observedGeneration?:*int64 2:lastScaleTime?:*Time 3:currentReplicas:int32 4:desiredReplicas:int32 5:currentMetrics:[].MetricStatus 6:conditions:[].HorizontalPodAutoscalerCondition
autoscaling/v2beta1.MetricSpec 1:type:string 2:object?:*.ObjectMetricSource 3:pods?:*.PodsMetricSource 4:resource?:*.ResourceMetricSource 5:external?:*.ExternalMetricSource 7:containerResource?:*.ContainerResourceMetricSource
autoscaling/v2beta1.MetricStatus 1:type:string 2:object?:*.ObjectMetricStatus 3:pods?:*.PodsMetricStatus 4:resource?:*.ResourceMetricStatus 5:external?:*.ExternalMetricStatus 7:containerResource?:*.ContainerResourceMetricStatus
autoscaling/v2beta1.ObjectMetricSource 1:target:.CrossVersionObjectReference 2:metricName:string 3:targetValue:Quantity 4:selector?:*meta/v1.LabelSelector 5:averageValue?:*Quantity
autoscaling/v2beta1.ObjectMetricStatus 1:target:.CrossVersionObjectReference 2:metricName:string 3:currentValue:Quantity 4:selector?:*meta/v1.LabelSelector 5:averageValue?:*Quantity
autoscaling/v2beta1.PodsMetricSource 1:metricName:string 2:targetAverageValue:Quantity 3:selector?:*meta/v1.LabelSelector
autoscaling/v2beta1.PodsMetricStatus 1:metricName:string 2:currentAverageValue:Quantity 3:selector?:*meta/v1.LabelSelector
autoscaling/v2beta1.ResourceMetricSource 1:name:string 2:targetAverageUtilization?:*int32 3:targetAverageValue?:*Quantity
autoscaling/v2beta1.ResourceMetricStatus 1:name:string 2:currentAverageUtilization?:*int32 3:currentAverageValue:Quantity
autoscaling/v2beta2.ContainerResourceMetricSource 1:name:string 2:target:.MetricTarget 3:container:string
autoscaling/v2beta2.ContainerResourceMetricStatus 1:name:string 2:current:.MetricValueStatus 3:container:string
autoscaling/v2beta2.CrossVersionObjectReference 1:kind:string 2:name:string 3:apiVersion?:string
autoscaling/v2beta2.ExternalMetricSource 1:metric:.MetricIdentifier 2:target:.MetricTarget
autoscaling/v2beta2.ExternalMetricStatus 1:metric:.MetricIdentifier 2:current:.MetricValueStatus
autoscaling/v2beta2.HPAScalingPolicy 1:type:string 2:value:int32 3:periodSeconds:int32
autoscaling/v2beta2.HPAScalingRules 3:stabilizationWindowSeconds?:*int32 1:selectPolicy?:*string 2:policies?:[].HPAScalingPolicy
autoscaling/v2beta2.HorizontalPodAutoscaler@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.HorizontalPodAutoscalerSpec 3:status?:.HorizontalPodAutoscalerStatus
autoscaling/v2beta2.HorizontalPodAutoscalerBehavior 1:scaleUp?:*.HPAScalingRules 2:scaleDown?:*.HPAScalingRules
autoscaling/v2beta2.HorizontalPodAutoscalerCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
autoscaling/v2beta2.HorizontalPodAutoscalerSpec 1:scaleTargetRef:.CrossVersionObjectReference 2:minReplicas?:*int32 3:maxReplicas:int32 4:metrics?:[].MetricSpec 5:behavior?:*.HorizontalPodAutoscalerBehavior
autoscaling/v2beta2.HorizontalPodAutoscalerStatus 1:observedGeneration?:*int64 2:lastScaleTime?:*Time 3:currentReplicas:int32 4:desiredReplicas:int32 5:currentMetrics:[].MetricStatus 6:conditions:[].HorizontalPodAutoscalerCondition
autoscaling/v2beta2.MetricIdentifier 1:name:string 2:selector?:*meta/v1.LabelSelector
autoscaling/v2beta2.MetricSpec 1:type:string 2:object?:*.ObjectMetricSource 3:pods?:*.PodsMetricSource 4:resource?:*.ResourceMetricSource 5:external?:*.ExternalMetricSource 7:containerResource?:*.ContainerResourceMetricSource
autoscaling/v2beta2.MetricStatus 1:type:string 2:object?:*.ObjectMetricStatus 3:pods?:*.PodsMetricStatus 4:resource?:*.ResourceMetricStatus 5:external?:*.ExternalMetricStatus 7:containerResource?:*.ContainerResourceMetricStatus
autoscaling/v2beta2.MetricTarget 1:type:string 2:value?:*Quantity 3:averageValue?:*Quantity 4:averageUtilization?:*int32
autoscaling/v2beta2.MetricValueStatus 1:value?:*Quantity 2:averageValue?:*Quantity 3:averageUtilization?:*int32
autoscaling/v2beta2.ObjectMetricSource 1:describedObject:.CrossVersionObjectReference 2:target:.MetricTarget 3:metric:.MetricIdentifier
autoscaling/v2beta2.ObjectMetricStatus 1:metric:.MetricIdentifier 2:current:.MetricValueStatus 3:describedObject:.CrossVersionObjectReference
autoscaling/v2beta2.PodsMetricSource 1:metric:.MetricIdentifier 2:target:.MetricTarget
autoscaling/v2beta2.PodsMetricStatus 1:metric:.MetricIdentifier 2:current:.MetricValueStatus
autoscaling/v2beta2.ResourceMetricSource 1:name:string 2:target:.MetricTarget
autoscaling/v2beta2.ResourceMetricStatus 1:name:string 2:current:.MetricValueStatus
batch/v1.CronJob@21 1:metadata?:meta/v1.ObjectMeta 2:spec?:.CronJobSpec 3:status?:.CronJobStatus
batch/v1.CronJobSpec 1:schedule:string 2:startingDeadlineSeconds?:*int64 3:concurrencyPolicy?:string 4:suspend?:*bool 5:jobTemplate:.JobTemplateSpec 6:successfulJobsHistoryLimit?:*int32 7:failedJobsHistoryLimit?:*int32 8:timeZone?:*string
batch/v1.CronJobStatus 1:active?:[]v1.ObjectReference 4:lastScheduleTime?:*Time 5:lastSuccessfulTime?:*Time
batch/v1.Job@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.JobSpec 3:status?:.JobStatus
batch/v1.JobCondition 1:type:string 2:status:string 3:lastProbeTime?:Time 4:lastTransitionTime?:Time 5:reason?:string 6:message?:string
batch/v1.JobSchedulingConfiguration 1:schedulingPolicy?:*scheduling.k8s.io/v1alpha3.WorkloadPodGroupSchedulingPolicy 2:schedulingConstraints?:*scheduling.k8s.io/v1alpha3.WorkloadPodGroupSchedulingConstraints 3:disruptionMode?:*scheduling.k8s.io/v1alpha3.WorkloadPodGroupDisruptionMode 4:resourceClaims?:[]scheduling.k8s.io/v1alpha3.WorkloadPodGroupResourceClaim
batch/v1.JobSpec 1:parallelism?:*int32 2:completions?:*int32 3:activeDeadlineSeconds?:*int64 7:backoffLimit?:*int32 4:selector?:*meta/v1.LabelSelector 5:manualSelector?:*bool 6:template:v1.PodTemplateSpec 8:ttlSecondsAfterFinished?:*int32 9:completionMode?:*string 10:suspend?:*bool 11:podFailurePolicy?:*.PodFailurePolicy 12:backoffLimitPerIndex?:*int32 13:maxFailedIndexes?:*int32 14:podReplacementPolicy?:*string 16:successPolicy?:*.SuccessPolicy 15:managedBy?:*string 17:scheduling?:*.JobSchedulingConfiguration
batch/v1.JobStatus 1:conditions?:[].JobCondition 2:startTime?:*Time 3:completionTime?:*Time 4:active?:int32 5:succeeded?:int32 6:failed?:int32 7:completedIndexes?:string 8:uncountedTerminatedPods?:*.UncountedTerminatedPods 9:ready?:*int32 11:terminating?:*int32 10:failedIndexes?:*string
batch/v1.JobTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec?:.JobSpec
batch/v1.PodFailurePolicy 1:rules:[].PodFailurePolicyRule
batch/v1.PodFailurePolicyOnExitCodesRequirement 1:containerName?:*string 2:operator:string 3:values:[]int32
batch/v1.PodFailurePolicyOnPodConditionsPattern 1:type:string 2:status:string
batch/v1.PodFailurePolicyRule 1:action:string 2:onExitCodes?:*.PodFailurePolicyOnExitCodesRequirement 3:onPodConditions?:[].PodFailurePolicyOnPodConditionsPattern
batch/v1.SuccessPolicy 1:rules:[].SuccessPolicyRule
batch/v1.SuccessPolicyRule 1:succeededIndexes?:*string 2:succeededCount?:*int32
batch/v1.UncountedTerminatedPods 1:succeeded?:[]string 2:failed?:[]string
batch/v1beta1.CronJob@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.CronJobSpec 3:status?:.CronJobStatus
batch/v1beta1.CronJobSpec 1:schedule:string 2:startingDeadlineSeconds?:*int64 3:concurrencyPolicy?:string 4:suspend?:*bool 5:jobTemplate:.JobTemplateSpec 6:successfulJobsHistoryLimit?:*int32 7:failedJobsHistoryLimit?:*int32 8:timeZone?:*string
batch/v1beta1.CronJobStatus 1:active?:[]v1.ObjectReference 4:lastScheduleTime?:*Time 5:lastSuccessfulTime?:*Time
batch/v1beta1.JobTemplate@19 1:metadata?:meta/v1.ObjectMeta 2:template?:.JobTemplateSpec
batch/v1beta1.JobTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec?:batch/v1.JobSpec
batch/v2alpha1.CronJob@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.CronJobSpec 3:status?:.CronJobStatus
batch/v2alpha1.CronJobSpec 1:schedule:string 2:startingDeadlineSeconds?:*int64 3:concurrencyPolicy?:string 4:suspend?:*bool 5:jobTemplate:.JobTemplateSpec 6:successfulJobsHistoryLimit?:*int32 7:failedJobsHistoryLimit?:*int32
batch/v2alpha1.CronJobStatus 1:active?:[]v1.ObjectReference 4:lastScheduleTime?:*Time
batch/v2alpha1.JobTemplate@19 1:metadata?:meta/v1.ObjectMeta 2:template?:.JobTemplateSpec
batch/v2alpha1.JobTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec?:batch/v1.JobSpec
certificates.k8s.io/v1.CertificateSigningRequest@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.CertificateSigningRequestSpec 3:status?:.CertificateSigningRequestStatus
certificates.k8s.io/v1.CertificateSigningRequestCondition 1:type:string 6:status:string 2:reason?:string 3:message?:string 4:lastUpdateTime?:Time 5:lastTransitionTime?:Time
certificates.k8s.io/v1.CertificateSigningRequestSpec 1:request:bytes 7:signerName:string 5:usages?:[]string 2:username?:string 3:uid?:string 4:groups?:[]string 6:extra?:{}Strings 8:expirationSeconds?:*int32
certificates.k8s.io/v1.CertificateSigningRequestStatus 1:conditions?:[].CertificateSigningRequestCondition 2:certificate?:bytes
certificates.k8s.io/v1.ClusterTrustBundle@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.ClusterTrustBundleSpec
certificates.k8s.io/v1.ClusterTrustBundleSpec 1:signerName?:string 2:trustBundle:string
certificates.k8s.io/v1.PodCertificateRequest@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodCertificateRequestSpec 3:status?:.PodCertificateRequestStatus
certificates.k8s.io/v1.PodCertificateRequestSpec 1:signerName:string 2:podName:string 3:podUID:string 4:serviceAccountName:string 5:serviceAccountUID:string 6:nodeName:string 7:nodeUID:string 8:maxExpirationSeconds?:*int32 12:stubPKCS10Request:bytes 11:unverifiedUserAnnotations?:{}string
certificates.k8s.io/v1.PodCertificateRequestStatus 1:conditions?:[]meta/v1.Condition 2:certificateChain?:string 4:notBefore?:*Time 5:beginRefreshAt?:*Time 6:notAfter?:*Time
certificates.k8s.io/v1alpha1.ClusterTrustBundle@27 1:metadata?:meta/v1.ObjectMeta 2:spec:.ClusterTrustBundleSpec
certificates.k8s.io/v1alpha1.ClusterTrustBundleSpec 1:signerName?:string 2:trustBundle:string
certificates.k8s.io/v1alpha1.PodCertificateRequest@34 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodCertificateRequestSpec 3:status?:.PodCertificateRequestStatus
certificates.k8s.io/v1alpha1.PodCertificateRequestSpec 1:signerName:string 2:podName:string 3:podUID:string 4:serviceAccountName:string 5:serviceAccountUID:string 6:nodeName:string 7:nodeUID:string 8:maxExpirationSeconds?:*int32 9:pkixPublicKey:bytes 10:proofOfPossession:bytes
certificates.k8s.io/v1alpha1.PodCertificateRequestStatus 1:conditions?:[]meta/v1.Condition 2:certificateChain?:string 4:notBefore?:*Time 5:beginRefreshAt?:*Time 6:notAfter?:*Time
certificates.k8s.io/v1beta1.CertificateSigningRequest@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.CertificateSigningRequestSpec 3:status?:.CertificateSigningRequestStatus
certificates.k8s.io/v1beta1.CertificateSigningRequestCondition 1:type:string 6:status:string 2:reason?:string 3:message?:string 4:lastUpdateTime?:Time 5:lastTransitionTime?:Time
certificates.k8s.io/v1beta1.CertificateSigningRequestSpec 1:request:bytes 7:signerName?:*string 5:usages?:[]string 2:username?:string 3:uid?:string 4:groups?:[]string 6:extra?:{}Strings 8:expirationSeconds?:*int32
certificates.k8s.io/v1beta1.CertificateSigningRequestStatus 1:conditions?:[].CertificateSigningRequestCondition 2:certificate?:bytes
certificates.k8s.io/v1beta1.ClusterTrustBundle@33 1:metadata?:meta/v1.ObjectMeta 2:spec:.ClusterTrustBundleSpec
certificates.k8s.io/v1beta1.ClusterTrustBundleSpec 1:signerName?:string 2:trustBundle:string
certificates.k8s.io/v1beta1.PodCertificateRequest@35 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodCertificateRequestSpec 3:status?:.PodCertificateRequestStatus
certificates.k8s.io/v1beta1.PodCertificateRequestSpec 1:signerName:string 2:podName:string 3:podUID:string 4:serviceAccountName:string 5:serviceAccountUID:string 6:nodeName:string 7:nodeUID:string 8:maxExpirationSeconds?:*int32 9:pkixPublicKey:bytes 10:proofOfPossession:bytes 11:unverifiedUserAnnotations?:{}string 12:stubPKCS10Request:bytes
certificates.k8s.io/v1beta1.PodCertificateRequestStatus 1:conditions?:[]meta/v1.Condition 2:certificateChain?:string 4:notBefore?:*Time 5:beginRefreshAt?:*Time 6:notAfter?:*Time
coordination.k8s.io/v1.Lease@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.LeaseSpec
coordination.k8s.io/v1.LeaseSpec 1:holderIdentity?:*string 2:leaseDurationSeconds?:*int32 3:acquireTime?:*MicroTime 4:renewTime?:*MicroTime 5:leaseTransitions?:*int32 6:strategy?:*string 7:preferredHolder?:*string
coordination.k8s.io/v1alpha1.LeaseCandidate@31 1:metadata?:meta/v1.ObjectMeta 2:spec?:.LeaseCandidateSpec
coordination.k8s.io/v1alpha1.LeaseCandidateSpec 1:leaseName:string 2:pingTime?:*MicroTime 3:renewTime?:*MicroTime 4:binaryVersion?:string 5:emulationVersion?:string 6:preferredStrategies?:[]string
coordination.k8s.io/v1alpha2.LeaseCandidate@32 1:metadata?:meta/v1.ObjectMeta 2:spec?:.LeaseCandidateSpec
coordination.k8s.io/v1alpha2.LeaseCandidateSpec 1:leaseName:string 2:pingTime?:*MicroTime 3:renewTime?:*MicroTime 4:binaryVersion:string 5:emulationVersion?:string 6:strategy?:string
coordination.k8s.io/v1beta1.Lease@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.LeaseSpec
coordination.k8s.io/v1beta1.LeaseCandidate@33 1:metadata?:meta/v1.ObjectMeta 2:spec?:.LeaseCandidateSpec
coordination.k8s.io/v1beta1.LeaseCandidateSpec 1:leaseName:string 2:pingTime?:*MicroTime 3:renewTime?:*MicroTime 4:binaryVersion:string 5:emulationVersion?:string 6:strategy?:string
coordination.k8s.io/v1beta1.LeaseSpec 1:holderIdentity?:*string 2:leaseDurationSeconds?:*int32 3:acquireTime?:*MicroTime 4:renewTime?:*MicroTime 5:leaseTransitions?:*int32 6:strategy?:*string 7:preferredHolder?:*string
discovery.k8s.io/v1.Endpoint 1:addresses:[]string 2:conditions?:.EndpointConditions 3:hostname?:*string 4:targetRef?:*v1.ObjectReference 5:deprecatedTopology?:{}string 6:nodeName?:*string 7:zone?:*string 8:hints?:*.EndpointHints
discovery.k8s.io/v1.EndpointConditions 1:ready?:*bool 2:serving?:*bool 3:terminating?:*bool
discovery.k8s.io/v1.EndpointHints 1:forZones?:[].ForZone 2:forNodes?:[].ForNode
discovery.k8s.io/v1.EndpointPort 1:name?:*string 2:protocol?:*string 3:port?:*int32 4:appProtocol?:*string
discovery.k8s.io/v1.EndpointSlice@21 1:metadata?:meta/v1.ObjectMeta 4:addressType:string 2:endpoints:[].Endpoint 3:ports:[].EndpointPort
discovery.k8s.io/v1.ForNode 1:name:string
discovery.k8s.io/v1.ForZone 1:name:string
discovery.k8s.io/v1alpha1.Endpoint 1:addresses:[]string 2:conditions?:.EndpointConditions 3:hostname?:*string 4:targetRef?:*v1.ObjectReference 5:topology?:{}string 6:nodeName?:*string
discovery.k8s.io/v1alpha1.EndpointConditions 1:ready?:*bool 2:serving?:*bool 3:terminating?:*bool
discovery.k8s.io/v1alpha1.EndpointPort 1:name?:*string 2:protocol?:*string 3:port?:*int32 4:appProtocol?:*string
discovery.k8s.io/v1alpha1.EndpointSlice@19 1:metadata?:meta/v1.ObjectMeta 4:addressType:string 2:endpoints:[].Endpoint 3:ports:[].EndpointPort
discovery.k8s.io/v1beta1.Endpoint 1:addresses:[]string 2:conditions?:.EndpointConditions 3:hostname?:*string 4:targetRef?:*v1.ObjectReference 5:topology?:{}string 6:nodeName?:*string 7:hints?:*.EndpointHints
discovery.k8s.io/v1beta1.EndpointConditions 1:ready?:*bool 2:serving?:*bool 3:terminating?:*bool
discovery.k8s.io/v1beta1.EndpointHints 1:forZones?:[].ForZone 2:forNodes?:[].ForNode
discovery.k8s.io/v1beta1.EndpointPort 1:name?:*string 2:protocol?:*string 3:port?:*int32 4:appProtocol?:*string
discovery.k8s.io/v1beta1.EndpointSlice@19 1:metadata?:meta/v1.ObjectMeta 4:addressType:string 2:endpoints:[].Endpoint 3:ports:[].EndpointPort
discovery.k8s.io/v1beta1.ForNode 1:name:string
discovery.k8s.io/v1beta1.ForZone 1:name:string
events.k8s.io/v1.Event@19 1:metadata:meta/v1.ObjectMeta 2:eventTime:MicroTime 3:series?:*.EventSeries 4:reportingController?:string 5:reportingInstance?:string 6:action?:string 7:reason?:string 8:regarding?:v1.ObjectReference 9:related?:*v1.ObjectReference 10:note?:string 11:type?:string 12:deprecatedSource?:v1.EventSource 13:deprecatedFirstTimestamp?:Time 14:deprecatedLastTimestamp?:Time 15:deprecatedCount?:int32
events.k8s.io/v1.EventSeries 1:count:int32 2:lastObservedTime:MicroTime
events.k8s.io/v1beta1.Event@19 1:metadata:meta/v1.ObjectMeta 2:eventTime:MicroTime 3:series?:*.EventSeries 4:reportingController?:string 5:reportingInstance?:string 6:action?:string 7:reason?:string 8:regarding?:v1.ObjectReference 9:related?:*v1.ObjectReference 10:note?:string 11:type?:string 12:deprecatedSource?:v1.EventSource 13:deprecatedFirstTimestamp?:Time 14:deprecatedLastTimestamp?:Time 15:deprecatedCount?:int32
events.k8s.io/v1beta1.EventSeries 1:count:int32 2:lastObservedTime:MicroTime
extensions/v1beta1.AllowedCSIDriver 1:name:string
extensions/v1beta1.AllowedFlexVolume 1:driver:string
extensions/v1beta1.AllowedHostPath 1:pathPrefix?:string 2:readOnly?:bool
extensions/v1beta1.DaemonSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DaemonSetSpec 3:status?:.DaemonSetStatus
extensions/v1beta1.DaemonSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
extensions/v1beta1.DaemonSetSpec 1:selector?:*meta/v1.LabelSelector 2:template:v1.PodTemplateSpec 3:updateStrategy?:.DaemonSetUpdateStrategy 4:minReadySeconds?:int32 5:templateGeneration?:int64 6:revisionHistoryLimit?:*int32
extensions/v1beta1.DaemonSetStatus 1:currentNumberScheduled:int32 2:numberMisscheduled:int32 3:desiredNumberScheduled:int32 4:numberReady:int32 5:observedGeneration?:int64 6:updatedNumberScheduled?:int32 7:numberAvailable?:int32 8:numberUnavailable?:int32 9:collisionCount?:*int32 10:conditions?:[].DaemonSetCondition
extensions/v1beta1.DaemonSetUpdateStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDaemonSet
extensions/v1beta1.Deployment@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.DeploymentSpec 3:status?:.DeploymentStatus
extensions/v1beta1.DeploymentCondition 1:type:string 2:status:string 6:lastUpdateTime?:Time 7:lastTransitionTime?:Time 4:reason?:string 5:message?:string
extensions/v1beta1.DeploymentRollback@19 1:name:string 2:updatedAnnotations?:{}string 3:rollbackTo:.RollbackConfig
extensions/v1beta1.DeploymentSpec 1:replicas?:*int32 2:selector?:*meta/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:strategy?:.DeploymentStrategy 5:minReadySeconds?:int32 6:revisionHistoryLimit?:*int32 7:paused?:bool 8:rollbackTo?:*.RollbackConfig 9:progressDeadlineSeconds?:*int32
extensions/v1beta1.DeploymentStatus 1:observedGeneration?:int64 2:replicas?:int32 3:updatedReplicas?:int32 7:readyReplicas?:int32 4:availableReplicas?:int32 5:unavailableReplicas?:int32 6:conditions?:[].DeploymentCondition 8:collisionCount?:*int32 9:terminatingReplicas?:*int32
extensions/v1beta1.DeploymentStrategy 1:type?:string 2:rollingUpdate?:*.RollingUpdateDeployment
extensions/v1beta1.FSGroupStrategyOptions 1:rule?:string 2:ranges?:[].IDRange
extensions/v1beta1.HTTPIngressPath 1:path?:string 3:pathType?:*string 2:backend:.IngressBackend
extensions/v1beta1.HTTPIngressRuleValue 1:paths:[].HTTPIngressPath
extensions/v1beta1.HostPortRange 1:min:int32 2:max:int32
extensions/v1beta1.IDRange 1:min:int64 2:max:int64
extensions/v1beta1.IPBlock 1:cidr:string 2:except?:[]string
extensions/v1beta1.Ingress@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IngressSpec 3:status?:.IngressStatus
extensions/v1beta1.IngressBackend 1:serviceName?:string 2:servicePort?:IntOrString 3:resource?:*v1.TypedLocalObjectReference
extensions/v1beta1.IngressLoadBalancerIngress 1:ip?:string 2:hostname?:string 4:ports?:[].IngressPortStatus
extensions/v1beta1.IngressLoadBalancerStatus 1:ingress?:[].IngressLoadBalancerIngress
extensions/v1beta1.IngressPortStatus 1:port:int32 2:protocol:string 3:error?:*string
extensions/v1beta1.IngressRule 1:host?:string 2::.IngressRuleValue
extensions/v1beta1.IngressRuleValue 1:http?:*.HTTPIngressRuleValue
extensions/v1beta1.IngressSpec 4:ingressClassName?:*string 1:backend?:*.IngressBackend 2:tls?:[].IngressTLS 3:rules?:[].IngressRule
extensions/v1beta1.IngressStatus 1:loadBalancer?:.IngressLoadBalancerStatus
extensions/v1beta1.IngressTLS 1:hosts?:[]string 2:secretName?:string
extensions/v1beta1.NetworkPolicy@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.NetworkPolicySpec 3:status?:.NetworkPolicyStatus
extensions/v1beta1.NetworkPolicyEgressRule 1:ports?:[].NetworkPolicyPort 2:to?:[].NetworkPolicyPeer
extensions/v1beta1.NetworkPolicyIngressRule 1:ports?:[].NetworkPolicyPort 2:from?:[].NetworkPolicyPeer
extensions/v1beta1.NetworkPolicyPeer 1:podSelector?:*meta/v1.LabelSelector 2:namespaceSelector?:*meta/v1.LabelSelector 3:ipBlock?:*.IPBlock
extensions/v1beta1.NetworkPolicyPort 1:protocol?:*string 2:port?:*IntOrString 3:endPort?:*int32
extensions/v1beta1.NetworkPolicySpec 1:podSelector:meta/v1.LabelSelector 2:ingress?:[].NetworkPolicyIngressRule 3:egress?:[].NetworkPolicyEgressRule 4:policyTypes?:[]string
extensions/v1beta1.NetworkPolicyStatus 1:conditions?:[]meta/v1.Condition
extensions/v1beta1.PodSecurityPolicy@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodSecurityPolicySpec
extensions/v1beta1.PodSecurityPolicySpec 1:privileged?:bool 2:defaultAddCapabilities?:[]string 3:requiredDropCapabilities?:[]string 4:allowedCapabilities?:[]string 5:volumes?:[]string 6:hostNetwork?:bool 7:hostPorts?:[].HostPortRange 8:hostPID?:bool 9:hostIPC?:bool 10:seLinux:.SELinuxStrategyOptions 11:runAsUser:.RunAsUserStrategyOptions 22:runAsGroup?:*.RunAsGroupStrategyOptions 12:supplementalGroups:.SupplementalGroupsStrategyOptions 13:fsGroup:.FSGroupStrategyOptions 14:readOnlyRootFilesystem?:bool 15:defaultAllowPrivilegeEscalation?:*bool 16:allowPrivilegeEscalation?:*bool 17:allowedHostPaths?:[].AllowedHostPath 18:allowedFlexVolumes?:[].AllowedFlexVolume 23:allowedCSIDrivers?:[].AllowedCSIDriver 19:allowedUnsafeSysctls?:[]string 20:forbiddenSysctls?:[]string 21:allowedProcMountTypes?:[]string 24:runtimeClass?:*.RuntimeClassStrategyOptions
extensions/v1beta1.ReplicaSet@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ReplicaSetSpec 3:status?:.ReplicaSetStatus
extensions/v1beta1.ReplicaSetCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
extensions/v1beta1.ReplicaSetSpec 1:replicas?:*int32 4:minReadySeconds?:int32 2:selector?:*meta/v1.LabelSelector 3:template?:v1.PodTemplateSpec
extensions/v1beta1.ReplicaSetStatus 1:replicas:int32 2:fullyLabeledReplicas?:int32 4:readyReplicas?:int32 5:availableReplicas?:int32 3:observedGeneration?:int64 6:conditions?:[].ReplicaSetCondition 7:terminatingReplicas?:*int32
extensions/v1beta1.RollbackConfig 1:revision?:int64
extensions/v1beta1.RollingUpdateDaemonSet 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
extensions/v1beta1.RollingUpdateDeployment 1:maxUnavailable?:*IntOrString 2:maxSurge?:*IntOrString
extensions/v1beta1.RunAsGroupStrategyOptions 1:rule:string 2:ranges?:[].IDRange
extensions/v1beta1.RunAsUserStrategyOptions 1:rule:string 2:ranges?:[].IDRange
extensions/v1beta1.RuntimeClassStrategyOptions 1:allowedRuntimeClassNames:[]string 2:defaultRuntimeClassName?:*string
extensions/v1beta1.SELinuxStrategyOptions 1:rule:string 2:seLinuxOptions?:*v1.SELinuxOptions
extensions/v1beta1.Scale@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ScaleSpec 3:status?:.ScaleStatus
extensions/v1beta1.ScaleSpec 1:replicas?:int32
extensions/v1beta1.ScaleStatus 1:replicas:int32 2:selector?:{}string 3:targetSelector?:string
extensions/v1beta1.SupplementalGroupsStrategyOptions 1:rule?:string 2:ranges?:[].IDRange
flowcontrol.apiserver.k8s.io/v1.ExemptPriorityLevelConfiguration 1:nominalConcurrencyShares?:*int32 2:lendablePercent?:*int32
flowcontrol.apiserver.k8s.io/v1.FlowDistinguisherMethod 1:type:string
flowcontrol.apiserver.k8s.io/v1.FlowSchema@29 1:metadata?:meta/v1.ObjectMeta 2:spec?:.FlowSchemaSpec 3:status?:.FlowSchemaStatus
flowcontrol.apiserver.k8s.io/v1.FlowSchemaCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1.FlowSchemaSpec 1:priorityLevelConfiguration:.PriorityLevelConfigurationReference 2:matchingPrecedence:int32 3:distinguisherMethod?:*.FlowDistinguisherMethod 4:rules?:[].PolicyRulesWithSubjects
flowcontrol.apiserver.k8s.io/v1.FlowSchemaStatus 1:conditions?:[].FlowSchemaCondition
flowcontrol.apiserver.k8s.io/v1.GroupSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1.LimitResponse 1:type:string 2:queuing?:*.QueuingConfiguration
flowcontrol.apiserver.k8s.io/v1.LimitedPriorityLevelConfiguration 1:nominalConcurrencyShares:*int32 2:limitResponse?:.LimitResponse 3:lendablePercent?:*int32 4:borrowingLimitPercent?:*int32
flowcontrol.apiserver.k8s.io/v1.NonResourcePolicyRule 1:verbs:[]string 6:nonResourceURLs:[]string
flowcontrol.apiserver.k8s.io/v1.PolicyRulesWithSubjects 1:subjects:[].Subject 2:resourceRules?:[].ResourcePolicyRule 3:nonResourceRules?:[].NonResourcePolicyRule
flowcontrol.apiserver.k8s.io/v1.PriorityLevelConfiguration@29 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PriorityLevelConfigurationSpec 3:status?:.PriorityLevelConfigurationStatus
flowcontrol.apiserver.k8s.io/v1.PriorityLevelConfigurationCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1.PriorityLevelConfigurationReference 1:name:string
flowcontrol.apiserver.k8s.io/v1.PriorityLevelConfigurationSpec 1:type:string 2:limited?:*.LimitedPriorityLevelConfiguration 3:exempt?:*.ExemptPriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1.PriorityLevelConfigurationStatus 1:conditions?:[].PriorityLevelConfigurationCondition
flowcontrol.apiserver.k8s.io/v1.QueuingConfiguration 1:queues:int32 2:handSize:int32 3:queueLengthLimit:int32
flowcontrol.apiserver.k8s.io/v1.ResourcePolicyRule 1:verbs:[]string 2:apiGroups:[]string 3:resources:[]string 4:clusterScope?:bool 5:namespaces:[]string
flowcontrol.apiserver.k8s.io/v1.ServiceAccountSubject 1:namespace:string 2:name:string
flowcontrol.apiserver.k8s.io/v1.Subject 1:kind:string 2:user?:*.UserSubject 3:group?:*.GroupSubject 4:serviceAccount?:*.ServiceAccountSubject
flowcontrol.apiserver.k8s.io/v1.UserSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1alpha1.ExemptPriorityLevelConfiguration 1:nominalConcurrencyShares?:*int32 2:lendablePercent?:*int32
flowcontrol.apiserver.k8s.io/v1alpha1.FlowDistinguisherMethod 1:type:string
flowcontrol.apiserver.k8s.io/v1alpha1.FlowSchema@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.FlowSchemaSpec 3:status?:.FlowSchemaStatus
flowcontrol.apiserver.k8s.io/v1alpha1.FlowSchemaCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1alpha1.FlowSchemaSpec 1:priorityLevelConfiguration:.PriorityLevelConfigurationReference 2:matchingPrecedence:int32 3:distinguisherMethod?:*.FlowDistinguisherMethod 4:rules?:[].PolicyRulesWithSubjects
flowcontrol.apiserver.k8s.io/v1alpha1.FlowSchemaStatus 1:conditions?:[].FlowSchemaCondition
flowcontrol.apiserver.k8s.io/v1alpha1.GroupSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1alpha1.LimitResponse 1:type:string 2:queuing?:*.QueuingConfiguration
flowcontrol.apiserver.k8s.io/v1alpha1.LimitedPriorityLevelConfiguration 1:assuredConcurrencyShares:int32 2:limitResponse?:.LimitResponse 3:lendablePercent?:*int32 4:borrowingLimitPercent?:*int32
flowcontrol.apiserver.k8s.io/v1alpha1.NonResourcePolicyRule 1:verbs:[]string 6:nonResourceURLs:[]string
flowcontrol.apiserver.k8s.io/v1alpha1.PolicyRulesWithSubjects 1:subjects:[].Subject 2:resourceRules?:[].ResourcePolicyRule 3:nonResourceRules?:[].NonResourcePolicyRule
flowcontrol.apiserver.k8s.io/v1alpha1.PriorityLevelConfiguration@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PriorityLevelConfigurationSpec 3:status?:.PriorityLevelConfigurationStatus
flowcontrol.apiserver.k8s.io/v1alpha1.PriorityLevelConfigurationCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1alpha1.PriorityLevelConfigurationReference 1:name:string
flowcontrol.apiserver.k8s.io/v1alpha1.PriorityLevelConfigurationSpec 1:type:string 2:limited?:*.LimitedPriorityLevelConfiguration 3:exempt?:*.ExemptPriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1alpha1.PriorityLevelConfigurationStatus 1:conditions?:[].PriorityLevelConfigurationCondition
flowcontrol.apiserver.k8s.io/v1alpha1.QueuingConfiguration 1:queues:int32 2:handSize:int32 3:queueLengthLimit:int32
flowcontrol.apiserver.k8s.io/v1alpha1.ResourcePolicyRule 1:verbs:[]string 2:apiGroups:[]string 3:resources:[]string 4:clusterScope?:bool 5:namespaces:[]string
flowcontrol.apiserver.k8s.io/v1alpha1.ServiceAccountSubject 1:namespace:string 2:name:string
flowcontrol.apiserver.k8s.io/v1alpha1.Subject 1:kind:string 2:user?:*.UserSubject 3:group?:*.GroupSubject 4:serviceAccount?:*.ServiceAccountSubject
flowcontrol.apiserver.k8s.io/v1alpha1.UserSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1beta1.ExemptPriorityLevelConfiguration 1:nominalConcurrencyShares?:*int32 2:lendablePercent?:*int32
flowcontrol.apiserver.k8s.io/v1beta1.FlowDistinguisherMethod 1:type:string
flowcontrol.apiserver.k8s.io/v1beta1.FlowSchema@20 1:metadata?:meta/v1.ObjectMeta 2:spec?:.FlowSchemaSpec 3:status?:.FlowSchemaStatus
flowcontrol.apiserver.k8s.io/v1beta1.FlowSchemaCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1beta1.FlowSchemaSpec 1:priorityLevelConfiguration:.PriorityLevelConfigurationReference 2:matchingPrecedence:int32 3:distinguisherMethod?:*.FlowDistinguisherMethod 4:rules?:[].PolicyRulesWithSubjects
flowcontrol.apiserver.k8s.io/v1beta1.FlowSchemaStatus 1:conditions?:[].FlowSchemaCondition
flowcontrol.apiserver.k8s.io/v1beta1.GroupSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1beta1.LimitResponse 1:type:string 2:queuing?:*.QueuingConfiguration
flowcontrol.apiserver.k8s.io/v1beta1.LimitedPriorityLevelConfiguration 1:assuredConcurrencyShares:int32 2:limitResponse?:.LimitResponse 3:lendablePercent?:*int32 4:borrowingLimitPercent?:*int32
flowcontrol.apiserver.k8s.io/v1beta1.NonResourcePolicyRule 1:verbs:[]string 6:nonResourceURLs:[]string
flowcontrol.apiserver.k8s.io/v1beta1.PolicyRulesWithSubjects 1:subjects:[].Subject 2:resourceRules?:[].ResourcePolicyRule 3:nonResourceRules?:[].NonResourcePolicyRule
flowcontrol.apiserver.k8s.io/v1beta1.PriorityLevelConfiguration@20 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PriorityLevelConfigurationSpec 3:status?:.PriorityLevelConfigurationStatus
flowcontrol.apiserver.k8s.io/v1beta1.PriorityLevelConfigurationCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1beta1.PriorityLevelConfigurationReference 1:name:string
flowcontrol.apiserver.k8s.io/v1beta1.PriorityLevelConfigurationSpec 1:type:string 2:limited?:*.LimitedPriorityLevelConfiguration 3:exempt?:*.ExemptPriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta1.PriorityLevelConfigurationStatus 1:conditions?:[].PriorityLevelConfigurationCondition
flowcontrol.apiserver.k8s.io/v1beta1.QueuingConfiguration 1:queues:int32 2:handSize:int32 3:queueLengthLimit:int32
flowcontrol.apiserver.k8s.io/v1beta1.ResourcePolicyRule 1:verbs:[]string 2:apiGroups:[]string 3:resources:[]string 4:clusterScope?:bool 5:namespaces:[]string
flowcontrol.apiserver.k8s.io/v1beta1.ServiceAccountSubject 1:namespace:string 2:name:string
flowcontrol.apiserver.k8s.io/v1beta1.Subject 1:kind:string 2:user?:*.UserSubject 3:group?:*.GroupSubject 4:serviceAccount?:*.ServiceAccountSubject
flowcontrol.apiserver.k8s.io/v1beta1.UserSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1beta2.ExemptPriorityLevelConfiguration 1:nominalConcurrencyShares?:*int32 2:lendablePercent?:*int32
flowcontrol.apiserver.k8s.io/v1beta2.FlowDistinguisherMethod 1:type:string
flowcontrol.apiserver.k8s.io/v1beta2.FlowSchema@23 1:metadata?:meta/v1.ObjectMeta 2:spec?:.FlowSchemaSpec 3:status?:.FlowSchemaStatus
flowcontrol.apiserver.k8s.io/v1beta2.FlowSchemaCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1beta2.FlowSchemaSpec 1:priorityLevelConfiguration:.PriorityLevelConfigurationReference 2:matchingPrecedence:int32 3:distinguisherMethod?:*.FlowDistinguisherMethod 4:rules?:[].PolicyRulesWithSubjects
flowcontrol.apiserver.k8s.io/v1beta2.FlowSchemaStatus 1:conditions?:[].FlowSchemaCondition
flowcontrol.apiserver.k8s.io/v1beta2.GroupSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1beta2.LimitResponse 1:type:string 2:queuing?:*.QueuingConfiguration
flowcontrol.apiserver.k8s.io/v1beta2.LimitedPriorityLevelConfiguration 1:assuredConcurrencyShares:int32 2:limitResponse?:.LimitResponse 3:lendablePercent?:*int32 4:borrowingLimitPercent?:*int32
flowcontrol.apiserver.k8s.io/v1beta2.NonResourcePolicyRule 1:verbs:[]string 6:nonResourceURLs:[]string
flowcontrol.apiserver.k8s.io/v1beta2.PolicyRulesWithSubjects 1:subjects:[].Subject 2:resourceRules?:[].ResourcePolicyRule 3:nonResourceRules?:[].NonResourcePolicyRule
flowcontrol.apiserver.k8s.io/v1beta2.PriorityLevelConfiguration@23 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PriorityLevelConfigurationSpec 3:status?:.PriorityLevelConfigurationStatus
flowcontrol.apiserver.k8s.io/v1beta2.PriorityLevelConfigurationCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1beta2.PriorityLevelConfigurationReference 1:name:string
flowcontrol.apiserver.k8s.io/v1beta2.PriorityLevelConfigurationSpec 1:type:string 2:limited?:*.LimitedPriorityLevelConfiguration 3:exempt?:*.ExemptPriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta2.PriorityLevelConfigurationStatus 1:conditions?:[].PriorityLevelConfigurationCondition
flowcontrol.apiserver.k8s.io/v1beta2.QueuingConfiguration 1:queues:int32 2:handSize:int32 3:queueLengthLimit:int32
flowcontrol.apiserver.k8s.io/v1beta2.ResourcePolicyRule 1:verbs:[]string 2:apiGroups:[]string 3:resources:[]string 4:clusterScope?:bool 5:namespaces:[]string
flowcontrol.apiserver.k8s.io/v1beta2.ServiceAccountSubject 1:namespace:string 2:name:string
flowcontrol.apiserver.k8s.io/v1beta2.Subject 1:kind:string 2:user?:*.UserSubject 3:group?:*.GroupSubject 4:serviceAccount?:*.ServiceAccountSubject
flowcontrol.apiserver.k8s.io/v1beta2.UserSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1beta3.ExemptPriorityLevelConfiguration 1:nominalConcurrencyShares?:*int32 2:lendablePercent?:*int32
flowcontrol.apiserver.k8s.io/v1beta3.FlowDistinguisherMethod 1:type:string
flowcontrol.apiserver.k8s.io/v1beta3.FlowSchema@26 1:metadata?:meta/v1.ObjectMeta 2:spec?:.FlowSchemaSpec 3:status?:.FlowSchemaStatus
flowcontrol.apiserver.k8s.io/v1beta3.FlowSchemaCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1beta3.FlowSchemaSpec 1:priorityLevelConfiguration:.PriorityLevelConfigurationReference 2:matchingPrecedence:int32 3:distinguisherMethod?:*.FlowDistinguisherMethod 4:rules?:[].PolicyRulesWithSubjects
flowcontrol.apiserver.k8s.io/v1beta3.FlowSchemaStatus 1:conditions?:[].FlowSchemaCondition
flowcontrol.apiserver.k8s.io/v1beta3.GroupSubject 1:name:string
flowcontrol.apiserver.k8s.io/v1beta3.LimitResponse 1:type:string 2:queuing?:*.QueuingConfiguration
flowcontrol.apiserver.k8s.io/v1beta3.LimitedPriorityLevelConfiguration 1:nominalConcurrencyShares:int32 2:limitResponse?:.LimitResponse 3:lendablePercent?:*int32 4:borrowingLimitPercent?:*int32
flowcontrol.apiserver.k8s.io/v1beta3.NonResourcePolicyRule 1:verbs:[]string 6:nonResourceURLs:[]string
flowcontrol.apiserver.k8s.io/v1beta3.PolicyRulesWithSubjects 1:subjects:[].Subject 2:resourceRules?:[].ResourcePolicyRule 3:nonResourceRules?:[].NonResourcePolicyRule
flowcontrol.apiserver.k8s.io/v1beta3.PriorityLevelConfiguration@26 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PriorityLevelConfigurationSpec 3:status?:.PriorityLevelConfigurationStatus
flowcontrol.apiserver.k8s.io/v1beta3.PriorityLevelConfigurationCondition 1:type?:string 2:status?:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
flowcontrol.apiserver.k8s.io/v1beta3.PriorityLevelConfigurationReference 1:name:string
flowcontrol.apiserver.k8s.io/v1beta3.PriorityLevelConfigurationSpec 1:type:string 2:limited?:*.LimitedPriorityLevelConfiguration 3:exempt?:*.ExemptPriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta3.PriorityLevelConfigurationStatus 1:conditions?:[].PriorityLevelConfigurationCondition
flowcontrol.apiserver.k8s.io/v1beta3.QueuingConfiguration 1:queues:int32 2:handSize:int32 3:queueLengthLimit:int32
flowcontrol.apiserver.k8s.io/v1beta3.ResourcePolicyRule 1:verbs:[]string 2:apiGroups:[]string 3:resources:[]string 4:clusterScope?:bool 5:namespaces:[]string
flowcontrol.apiserver.k8s.io/v1beta3.ServiceAccountSubject 1:namespace:string 2:name:string
flowcontrol.apiserver.k8s.io/v1beta3.Subject 1:kind:string 2:user?:*.UserSubject 3:group?:*.GroupSubject 4:serviceAccount?:*.ServiceAccountSubject
flowcontrol.apiserver.k8s.io/v1beta3.UserSubject 1:name:string
imagepolicy.k8s.io/v1alpha1.ImageReview@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.ImageReviewSpec 3:status?:.ImageReviewStatus
imagepolicy.k8s.io/v1alpha1.ImageReviewContainerSpec 1:image?:string
imagepolicy.k8s.io/v1alpha1.ImageReviewSpec 1:containers?:[].ImageReviewContainerSpec 2:annotations?:{}string 3:namespace?:string
imagepolicy.k8s.io/v1alpha1.ImageReviewStatus 1:allowed:bool 2:reason?:string 3:auditAnnotations?:{}string
internal.apiserver.k8s.io/v1alpha1.ServerStorageVersion 1:apiServerID?:string 2:encodingVersion?:string 3:decodableVersions?:[]string 4:servedVersions?:[]string
internal.apiserver.k8s.io/v1alpha1.StorageVersion@20 1:metadata?:meta/v1.ObjectMeta 2:spec:.StorageVersionSpec 3:status:.StorageVersionStatus
internal.apiserver.k8s.io/v1alpha1.StorageVersionCondition 1:type:string 2:status:string 3:observedGeneration?:int64 4:lastTransitionTime?:Time 5:reason:string 6:message?:string
internal.apiserver.k8s.io/v1alpha1.StorageVersionSpec
internal.apiserver.k8s.io/v1alpha1.StorageVersionStatus 1:storageVersions?:[].ServerStorageVersion 2:commonEncodingVersion?:*string 3:conditions?:[].StorageVersionCondition
lifecycle.k8s.io/v1alpha1.Eviction@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.EvictionSpec 3:status?:.EvictionStatus
lifecycle.k8s.io/v1alpha1.EvictionPodReference 1:name:string 2:uid:string
lifecycle.k8s.io/v1alpha1.EvictionRequest@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.EvictionRequestSpec 3:status?:.EvictionRequestStatus
lifecycle.k8s.io/v1alpha1.EvictionRequestPodReference 1:name:string 2:uid:string
lifecycle.k8s.io/v1alpha1.EvictionRequestSpec 1:target:.EvictionRequestTarget 2:requester:string 3:intent:string
lifecycle.k8s.io/v1alpha1.EvictionRequestStatus 1:conditions?:[]meta/v1.Condition 2:observedGeneration?:*int64
lifecycle.k8s.io/v1alpha1.EvictionRequestTarget 1:pod?:*.EvictionRequestPodReference
lifecycle.k8s.io/v1alpha1.EvictionSpec 1:target:.EvictionTarget
lifecycle.k8s.io/v1alpha1.EvictionStatus 1:conditions?:[]meta/v1.Condition 2:observedGeneration?:*int64 3:requesters?:[].Requester 4:targetResponders?:[].TargetResponder 5:responders?:[].ResponderStatus
lifecycle.k8s.io/v1alpha1.EvictionTarget 1:pod?:*.EvictionPodReference
lifecycle.k8s.io/v1alpha1.Requester 1:name:string 2:intent:string
lifecycle.k8s.io/v1alpha1.ResponderStatus 1:name:string 2:startTime?:*Time 3:heartbeatTime?:*Time 4:expectedCompletionTime?:*Time 5:completionTime?:*Time 6:message?:*string
lifecycle.k8s.io/v1alpha1.TargetResponder 1:name:string 2:priority:*int32 3:state:string
meta/v1.APIGroup@19 1:name:string 2:versions:[].GroupVersionForDiscovery 3:preferredVersion?:.GroupVersionForDiscovery 4:serverAddressByClientCIDRs?:[].ServerAddressByClientCIDR
meta/v1.APIVersions@19 1:versions:[]string 2:serverAddressByClientCIDRs:[].ServerAddressByClientCIDR
meta/v1.ApplyOptions@21 1:dryRun?:[]string 2:force:bool 3:fieldManager:string
meta/v1.Condition 1:type:string 2:status:string 3:observedGeneration?:int64 4:lastTransitionTime:Time 5:reason:string 6:message:string
meta/v1.CreateOptions@19 1:dryRun?:[]string 3:fieldManager?:string 4:fieldValidation?:string
meta/v1.DeleteOptions@19 1:gracePeriodSeconds?:*int64 2:preconditions?:*.Preconditions 3:orphanDependents?:*bool 4:propagationPolicy?:*string 5:dryRun?:[]string 6:ignoreStoreReadErrorWithClusterBreakingPotential?:*bool
meta/v1.ExportOptions@19 1:export:bool 2:exact:bool
meta/v1.FieldSelectorRequirement 1:key:string 2:operator:string 3:values?:[]string
meta/v1.GetOptions@19 1:resourceVersion?:string
meta/v1.GroupResource 1:group:string 2:resource:string
meta/v1.GroupVersionForDiscovery 1:groupVersion:string 2:version:string
meta/v1.GroupVersionKind 1:group:string 2:version:string 3:kind:string
meta/v1.GroupVersionResource 1:group:string 2:version:string 3:resource:string
meta/v1.LabelSelector 1:matchLabels?:{}string 2:matchExpressions?:[].LabelSelectorRequirement
meta/v1.LabelSelectorRequirement 1:key:string 2:operator:string 3:values?:[]string
meta/v1.ListMeta 1:selfLink?:string 2:resourceVersion?:string 3:continue?:string 4:remainingItemCount?:*int64 5:shardInfo?:*.ShardInfo
meta/v1.ListOptions@19 1:labelSelector?:string 2:fieldSelector?:string 3:watch?:bool 9:allowWatchBookmarks?:bool 4:resourceVersion?:string 10:resourceVersionMatch?:string 5:timeoutSeconds?:*int64 7:limit?:int64 8:continue?:string 11:sendInitialEvents?:*bool 15:shardSelector?:string
meta/v1.ManagedFieldsEntry 1:manager?:string 2:operation?:string 3:apiVersion?:string 4:time?:*Time 6:fieldsType?:string 7:fieldsV1?:*FieldsV1 8:subresource?:string
meta/v1.ObjectMeta 1:name?:string 2:generateName?:string 3:namespace?:string 4:selfLink?:string 5:uid?:string 6:resourceVersion?:string 7:generation?:int64 8:creationTimestamp!:Time 9:deletionTimestamp?:*Time 10:deletionGracePeriodSeconds?:*int64 11:labels?:{}string 12:annotations?:{}string 13:ownerReferences?:[].OwnerReference 14:finalizers?:[]string 15:clusterName?:string 17:managedFields?:[].ManagedFieldsEntry
meta/v1.OwnerReference 5:apiVersion:string 1:kind:string 3:name:string 4:uid:string 6:controller?:*bool 7:blockOwnerDeletion?:*bool
meta/v1.PartialObjectMetadata@19 1:metadata?:.ObjectMeta
meta/v1.PatchOptions@19 1:dryRun?:[]string 2:force?:*bool 3:fieldManager?:string 4:fieldValidation?:string
meta/v1.Preconditions 1:uid?:*string 2:resourceVersion?:*string
meta/v1.ServerAddressByClientCIDR 1:clientCIDR:string 2:serverAddress:string
meta/v1.ShardInfo 1:selector:string
meta/v1.Status@19 1:metadata?:.ListMeta 2:status?:string 3:message?:string 4:reason?:string 5:details?:*.StatusDetails 6:code?:int32
meta/v1.StatusCause 1:reason?:string 2:message?:string 3:field?:string
meta/v1.StatusDetails 1:name?:string 2:group?:string 3:kind?:string 6:uid?:string 4:causes?:[].StatusCause 5:retryAfterSeconds?:int32
meta/v1.TableOptions@19 1:includeObject?:string
meta/v1.UpdateOptions@19 1:dryRun?:[]string 2:fieldManager?:string 3:fieldValidation?:string
meta/v1.WatchEvent 1:type:string 2:object:RawExtension
networking.k8s.io/v1.HTTPIngressPath 1:path?:string 3:pathType:*string 2:backend:.IngressBackend
networking.k8s.io/v1.HTTPIngressRuleValue 1:paths:[].HTTPIngressPath
networking.k8s.io/v1.IPAddress@33 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IPAddressSpec
networking.k8s.io/v1.IPAddressSpec 1:parentRef?:*.ParentReference
networking.k8s.io/v1.IPBlock 1:cidr:string 2:except?:[]string
networking.k8s.io/v1.Ingress@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IngressSpec 3:status?:.IngressStatus
networking.k8s.io/v1.IngressBackend 4:service?:*.IngressServiceBackend 3:resource?:*v1.TypedLocalObjectReference
networking.k8s.io/v1.IngressClass@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IngressClassSpec
networking.k8s.io/v1.IngressClassParametersReference 1:apiGroup?:*string 2:kind:string 3:name:string 4:scope:*string 5:namespace?:*string
networking.k8s.io/v1.IngressClassSpec 1:controller?:string 2:parameters?:*.IngressClassParametersReference
networking.k8s.io/v1.IngressLoadBalancerIngress 1:ip?:string 2:hostname?:string 4:ports?:[].IngressPortStatus
networking.k8s.io/v1.IngressLoadBalancerStatus 1:ingress?:[].IngressLoadBalancerIngress
networking.k8s.io/v1.IngressPortStatus 1:port:int32 2:protocol:string 3:error?:*string
networking.k8s.io/v1.IngressRule 1:host?:string 2::.IngressRuleValue
networking.k8s.io/v1.IngressRuleValue 1:http?:*.HTTPIngressRuleValue
networking.k8s.io/v1.IngressServiceBackend 1:name:string 2:port?:.ServiceBackendPort
networking.k8s.io/v1.IngressSpec 4:ingressClassName?:*string 1:defaultBackend?:*.IngressBackend 2:tls?:[].IngressTLS 3:rules?:[].IngressRule
networking.k8s.io/v1.IngressStatus 1:loadBalancer?:.IngressLoadBalancerStatus
networking.k8s.io/v1.IngressTLS 1:hosts?:[]string 2:secretName?:string
networking.k8s.io/v1.NetworkPolicy@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.NetworkPolicySpec 3:status?:.NetworkPolicyStatus
networking.k8s.io/v1.NetworkPolicyEgressRule 1:ports?:[].NetworkPolicyPort 2:to?:[].NetworkPolicyPeer
networking.k8s.io/v1.NetworkPolicyIngressRule 1:ports?:[].NetworkPolicyPort 2:from?:[].NetworkPolicyPeer
networking.k8s.io/v1.NetworkPolicyPeer 1:podSelector?:*meta/v1.LabelSelector 2:namespaceSelector?:*meta/v1.LabelSelector 3:ipBlock?:*.IPBlock
networking.k8s.io/v1.NetworkPolicyPort 1:protocol?:*string 2:port?:*IntOrString 3:endPort?:*int32
networking.k8s.io/v1.NetworkPolicySpec 1:podSelector:meta/v1.LabelSelector 2:ingress?:[].NetworkPolicyIngressRule 3:egress?:[].NetworkPolicyEgressRule 4:policyTypes?:[]string
networking.k8s.io/v1.NetworkPolicyStatus 1:conditions?:[]meta/v1.Condition
networking.k8s.io/v1.ParentReference 1:group?:string 2:resource?:string 3:namespace?:string 4:name?:string
networking.k8s.io/v1.ServiceBackendPort 1:name?:string 2:number?:int32
networking.k8s.io/v1.ServiceCIDR@33 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ServiceCIDRSpec 3:status?:.ServiceCIDRStatus
networking.k8s.io/v1.ServiceCIDRSpec 1:cidrs?:[]string
networking.k8s.io/v1.ServiceCIDRStatus 1:conditions?:[]meta/v1.Condition
networking.k8s.io/v1alpha1.ClusterCIDR@25 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ClusterCIDRSpec
networking.k8s.io/v1alpha1.ClusterCIDRSpec 1:nodeSelector?:*v1.NodeSelector 2:perNodeHostBits:int32 3:ipv4:string 4:ipv6:string
networking.k8s.io/v1alpha1.IPAddress@27 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IPAddressSpec
networking.k8s.io/v1alpha1.IPAddressSpec 1:parentRef?:*.ParentReference
networking.k8s.io/v1alpha1.ParentReference 1:group?:string 2:resource?:string 3:namespace?:string 4:name?:string 5:uid?:string
networking.k8s.io/v1alpha1.ServiceCIDR@29 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ServiceCIDRSpec 3:status?:.ServiceCIDRStatus
networking.k8s.io/v1alpha1.ServiceCIDRSpec 1:cidrs?:[]string
networking.k8s.io/v1alpha1.ServiceCIDRStatus 1:conditions?:[]meta/v1.Condition
networking.k8s.io/v1beta1.HTTPIngressPath 1:path?:string 3:pathType?:*string 2:backend:.IngressBackend
networking.k8s.io/v1beta1.HTTPIngressRuleValue 1:paths:[].HTTPIngressPath
networking.k8s.io/v1beta1.IPAddress@31 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IPAddressSpec
networking.k8s.io/v1beta1.IPAddressSpec 1:parentRef?:*.ParentReference
networking.k8s.io/v1beta1.Ingress@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IngressSpec 3:status?:.IngressStatus
networking.k8s.io/v1beta1.IngressBackend 1:serviceName?:string 2:servicePort?:IntOrString 3:resource?:*v1.TypedLocalObjectReference
networking.k8s.io/v1beta1.IngressClass@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.IngressClassSpec
networking.k8s.io/v1beta1.IngressClassParametersReference 1:apiGroup?:*string 2:kind:string 3:name:string 4:scope:*string 5:namespace?:*string
networking.k8s.io/v1beta1.IngressClassSpec 1:controller?:string 2:parameters?:*.IngressClassParametersReference
networking.k8s.io/v1beta1.IngressLoadBalancerIngress 1:ip?:string 2:hostname?:string 4:ports?:[].IngressPortStatus
networking.k8s.io/v1beta1.IngressLoadBalancerStatus 1:ingress?:[].IngressLoadBalancerIngress
networking.k8s.io/v1beta1.IngressPortStatus 1:port:int32 2:protocol:string 3:error?:*string
networking.k8s.io/v1beta1.IngressRule 1:host?:string 2::.IngressRuleValue
networking.k8s.io/v1beta1.IngressRuleValue 1:http?:*.HTTPIngressRuleValue
networking.k8s.io/v1beta1.IngressSpec 4:ingressClassName?:*string 1:backend?:*.IngressBackend 2:tls?:[].IngressTLS 3:rules?:[].IngressRule
networking.k8s.io/v1beta1.IngressStatus 1:loadBalancer?:.IngressLoadBalancerStatus
networking.k8s.io/v1beta1.IngressTLS 1:hosts?:[]string 2:secretName?:string
networking.k8s.io/v1beta1.ParentReference 1:group?:string 2:resource?:string 3:namespace?:string 4:name?:string
networking.k8s.io/v1beta1.ServiceCIDR@31 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ServiceCIDRSpec 3:status?:.ServiceCIDRStatus
networking.k8s.io/v1beta1.ServiceCIDRSpec 1:cidrs?:[]string
networking.k8s.io/v1beta1.ServiceCIDRStatus 1:conditions?:[]meta/v1.Condition
node.k8s.io/v1.Overhead 1:podFixed?:{}Quantity
node.k8s.io/v1.RuntimeClass@20 1:metadata?:meta/v1.ObjectMeta 2:handler:string 3:overhead?:*.Overhead 4:scheduling?:*.Scheduling
node.k8s.io/v1.Scheduling 1:nodeSelector?:{}string 2:tolerations?:[]v1.Toleration
node.k8s.io/v1alpha1.Overhead 1:podFixed?:{}Quantity
node.k8s.io/v1alpha1.RuntimeClass@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.RuntimeClassSpec
node.k8s.io/v1alpha1.RuntimeClassSpec 1:runtimeHandler:string 2:overhead?:*.Overhead 3:scheduling?:*.Scheduling
node.k8s.io/v1alpha1.Scheduling 1:nodeSelector?:{}string 2:tolerations?:[]v1.Toleration
node.k8s.io/v1beta1.Overhead 1:podFixed?:{}Quantity
node.k8s.io/v1beta1.RuntimeClass@19 1:metadata?:meta/v1.ObjectMeta 2:handler:string 3:overhead?:*.Overhead 4:scheduling?:*.Scheduling
node.k8s.io/v1beta1.Scheduling 1:nodeSelector?:{}string 2:tolerations?:[]v1.Toleration
policy/v1.Eviction@22 1:metadata?:meta/v1.ObjectMeta 2:deleteOptions?:*meta/v1.DeleteOptions
policy/v1.PodDisruptionBudget@21 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodDisruptionBudgetSpec 3:status?:.PodDisruptionBudgetStatus
policy/v1.PodDisruptionBudgetSpec 1:minAvailable?:*IntOrString 2:selector?:*meta/v1.LabelSelector 3:maxUnavailable?:*IntOrString 4:unhealthyPodEvictionPolicy?:*string
policy/v1.PodDisruptionBudgetStatus 1:observedGeneration?:int64 2:disruptedPods?:{}Time 3:disruptionsAllowed:int32 4:currentHealthy:int32 5:desiredHealthy:int32 6:expectedPods:int32 7:conditions?:[]meta/v1.Condition
policy/v1beta1.AllowedCSIDriver 1:name:string
policy/v1beta1.AllowedFlexVolume 1:driver:string
policy/v1beta1.AllowedHostPath 1:pathPrefix?:string 2:readOnly?:bool
policy/v1beta1.Eviction@19 1:metadata?:meta/v1.ObjectMeta 2:deleteOptions?:*meta/v1.DeleteOptions
policy/v1beta1.FSGroupStrategyOptions 1:rule?:string 2:ranges?:[].IDRange
policy/v1beta1.HostPortRange 1:min:int32 2:max:int32
policy/v1beta1.IDRange 1:min:int64 2:max:int64
policy/v1beta1.PodDisruptionBudget@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodDisruptionBudgetSpec 3:status?:.PodDisruptionBudgetStatus
policy/v1beta1.PodDisruptionBudgetSpec 1:minAvailable?:*IntOrString 2:selector?:*meta/v1.LabelSelector 3:maxUnavailable?:*IntOrString 4:unhealthyPodEvictionPolicy?:*string
policy/v1beta1.PodDisruptionBudgetStatus 1:observedGeneration?:int64 2:disruptedPods?:{}Time 3:disruptionsAllowed:int32 4:currentHealthy:int32 5:desiredHealthy:int32 6:expectedPods:int32 7:conditions?:[]meta/v1.Condition
policy/v1beta1.PodSecurityPolicy@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodSecurityPolicySpec
policy/v1beta1.PodSecurityPolicySpec 1:privileged?:bool 2:defaultAddCapabilities?:[]string 3:requiredDropCapabilities?:[]string 4:allowedCapabilities?:[]string 5:volumes?:[]string 6:hostNetwork?:bool 7:hostPorts?:[].HostPortRange 8:hostPID?:bool 9:hostIPC?:bool 10:seLinux:.SELinuxStrategyOptions 11:runAsUser:.RunAsUserStrategyOptions 22:runAsGroup?:*.RunAsGroupStrategyOptions 12:supplementalGroups:.SupplementalGroupsStrategyOptions 13:fsGroup:.FSGroupStrategyOptions 14:readOnlyRootFilesystem?:bool 15:defaultAllowPrivilegeEscalation?:*bool 16:allowPrivilegeEscalation?:*bool 17:allowedHostPaths?:[].AllowedHostPath 18:allowedFlexVolumes?:[].AllowedFlexVolume 23:allowedCSIDrivers?:[].AllowedCSIDriver 19:allowedUnsafeSysctls?:[]string 20:forbiddenSysctls?:[]string 21:allowedProcMountTypes?:[]string 24:runtimeClass?:*.RuntimeClassStrategyOptions
policy/v1beta1.RunAsGroupStrategyOptions 1:rule:string 2:ranges?:[].IDRange
policy/v1beta1.RunAsUserStrategyOptions 1:rule:string 2:ranges?:[].IDRange
policy/v1beta1.RuntimeClassStrategyOptions 1:allowedRuntimeClassNames:[]string 2:defaultRuntimeClassName?:*string
policy/v1beta1.SELinuxStrategyOptions 1:rule:string 2:seLinuxOptions?:*v1.SELinuxOptions
policy/v1beta1.SupplementalGroupsStrategyOptions 1:rule?:string 2:ranges?:[].IDRange
rbac.authorization.k8s.io/v1.AggregationRule 1:clusterRoleSelectors?:[]meta/v1.LabelSelector
rbac.authorization.k8s.io/v1.ClusterRole@19 1:metadata?:meta/v1.ObjectMeta 2:rules:[].PolicyRule 3:aggregationRule?:*.AggregationRule
rbac.authorization.k8s.io/v1.ClusterRoleBinding@19 1:metadata?:meta/v1.ObjectMeta 2:subjects?:[].Subject 3:roleRef:.RoleRef
rbac.authorization.k8s.io/v1.PolicyRule 1:verbs:[]string 2:apiGroups?:[]string 3:resources?:[]string 4:resourceNames?:[]string 5:nonResourceURLs?:[]string
rbac.authorization.k8s.io/v1.Role@19 1:metadata?:meta/v1.ObjectMeta 2:rules:[].PolicyRule
rbac.authorization.k8s.io/v1.RoleBinding@19 1:metadata?:meta/v1.ObjectMeta 2:subjects?:[].Subject 3:roleRef:.RoleRef
rbac.authorization.k8s.io/v1.RoleRef 1:apiGroup:string 2:kind:string 3:name:string
rbac.authorization.k8s.io/v1.Subject 1:kind:string 2:apiGroup?:string 3:name:string 4:namespace?:string
rbac.authorization.k8s.io/v1alpha1.AggregationRule 1:clusterRoleSelectors?:[]meta/v1.LabelSelector
rbac.authorization.k8s.io/v1alpha1.ClusterRole@19 1:metadata?:meta/v1.ObjectMeta 2:rules:[].PolicyRule 3:aggregationRule?:*.AggregationRule
rbac.authorization.k8s.io/v1alpha1.ClusterRoleBinding@19 1:metadata?:meta/v1.ObjectMeta 2:subjects?:[].Subject 3:roleRef:.RoleRef
rbac.authorization.k8s.io/v1alpha1.PolicyRule 1:verbs:[]string 3:apiGroups?:[]string 4:resources?:[]string 5:resourceNames?:[]string 6:nonResourceURLs?:[]string
rbac.authorization.k8s.io/v1alpha1.Role@19 1:metadata?:meta/v1.ObjectMeta 2:rules:[].PolicyRule
rbac.authorization.k8s.io/v1alpha1.RoleBinding@19 1:metadata?:meta/v1.ObjectMeta 2:subjects?:[].Subject 3:roleRef:.RoleRef
rbac.authorization.k8s.io/v1alpha1.RoleRef 1:apiGroup:string 2:kind:string 3:name:string
rbac.authorization.k8s.io/v1alpha1.Subject 1:kind:string 2:apiVersion?:string 3:name:string 4:namespace?:string
rbac.authorization.k8s.io/v1beta1.AggregationRule 1:clusterRoleSelectors?:[]meta/v1.LabelSelector
rbac.authorization.k8s.io/v1beta1.ClusterRole@19 1:metadata?:meta/v1.ObjectMeta 2:rules:[].PolicyRule 3:aggregationRule?:*.AggregationRule
rbac.authorization.k8s.io/v1beta1.ClusterRoleBinding@19 1:metadata?:meta/v1.ObjectMeta 2:subjects?:[].Subject 3:roleRef:.RoleRef
rbac.authorization.k8s.io/v1beta1.PolicyRule 1:verbs:[]string 2:apiGroups?:[]string 3:resources?:[]string 4:resourceNames?:[]string 5:nonResourceURLs?:[]string
rbac.authorization.k8s.io/v1beta1.Role@19 1:metadata?:meta/v1.ObjectMeta 2:rules:[].PolicyRule
rbac.authorization.k8s.io/v1beta1.RoleBinding@19 1:metadata?:meta/v1.ObjectMeta 2:subjects?:[].Subject 3:roleRef:.RoleRef
rbac.authorization.k8s.io/v1beta1.RoleRef 1:apiGroup:string 2:kind:string 3:name:string
rbac.authorization.k8s.io/v1beta1.Subject 1:kind:string 2:apiGroup?:string 3:name:string 4:namespace?:string
resource.k8s.io/v1.AllocatedDeviceStatus 1:driver:string 2:pool:string 3:device:string 7:shareID?:*string 4:conditions:[]meta/v1.Condition 5:data?:*RawExtension 6:networkData?:*.NetworkDeviceData
resource.k8s.io/v1.AllocationResult 1:devices?:.DeviceAllocationResult 3:nodeSelector?:*v1.NodeSelector 5:allocationTimestamp?:*Time
resource.k8s.io/v1.CELDeviceSelector 1:expression:string
resource.k8s.io/v1.CapacityRequestPolicy 1:default:*Quantity 3:validValues?:[]Quantity 4:validRange?:*.CapacityRequestPolicyRange
resource.k8s.io/v1.CapacityRequestPolicyRange 1:min?:*Quantity 2:max?:*Quantity 3:step?:*Quantity
resource.k8s.io/v1.CapacityRequirements 1:requests?:{}Quantity
resource.k8s.io/v1.Counter 1:value:Quantity
resource.k8s.io/v1.CounterSet 1:name:string 2:counters?:{}.Counter
resource.k8s.io/v1.Device 1:name:string 2:attributes?:{}.DeviceAttribute 3:capacity?:{}.DeviceCapacity 4:consumesCounters?:[].DeviceCounterConsumption 5:nodeName?:*string 6:nodeSelector?:*v1.NodeSelector 7:allNodes?:*bool 8:taints?:[].DeviceTaint 9:bindsToNode?:*bool 10:bindingConditions?:[]string 11:bindingFailureConditions?:[]string 12:allowMultipleAllocations?:*bool 13:nodeAllocatableResourceMappings?:{}.NodeAllocatableResourceMapping 14:nodeAllocatableResources?:{}.NodeAllocatableResource
resource.k8s.io/v1.DeviceAllocationConfiguration 1:source:string 2:requests?:[]string 3::.DeviceConfiguration
resource.k8s.io/v1.DeviceAllocationResult 1:results?:[].DeviceRequestAllocationResult 2:config?:[].DeviceAllocationConfiguration
resource.k8s.io/v1.DeviceAttribute 2:int?:*int64 3:bool?:*bool 4:string?:*string 5:version?:*string 6:ints?:[]int64 7:bools?:[]bool 8:strings?:[]string 9:versions?:[]string
resource.k8s.io/v1.DeviceCapacity 1:value:Quantity 2:requestPolicy?:*.CapacityRequestPolicy
resource.k8s.io/v1.DeviceClaim 1:requests:[].DeviceRequest 2:constraints?:[].DeviceConstraint 3:config?:[].DeviceClaimConfiguration
resource.k8s.io/v1.DeviceClaimConfiguration 1:requests?:[]string 2::.DeviceConfiguration
resource.k8s.io/v1.DeviceClass@34 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceClassSpec
resource.k8s.io/v1.DeviceClassConfiguration 1::.DeviceConfiguration
resource.k8s.io/v1.DeviceClassSpec 1:selectors?:[].DeviceSelector 2:config?:[].DeviceClassConfiguration 4:extendedResourceName?:*string
resource.k8s.io/v1.DeviceConfiguration 1:opaque?:*.OpaqueDeviceConfiguration
resource.k8s.io/v1.DeviceConstraint 1:requests?:[]string 2:matchAttribute?:*string 3:distinctAttribute?:*string
resource.k8s.io/v1.DeviceCounterConsumption 1:counterSet:string 2:counters?:{}.Counter
resource.k8s.io/v1.DeviceRequest 1:name:string 2:exactly?:*.ExactDeviceRequest 3:firstAvailable?:[].DeviceSubRequest
resource.k8s.io/v1.DeviceRequestAllocationResult 1:request:string 2:driver:string 3:pool:string 4:device:string 5:adminAccess?:*bool 6:tolerations?:[].DeviceToleration 7:bindingConditions?:[]string 8:bindingFailureConditions?:[]string 9:shareID?:*string 10:consumedCapacity?:{}Quantity 11:skipNodeOperations?:[]string
resource.k8s.io/v1.DeviceSelector 1:cel?:*.CELDeviceSelector
resource.k8s.io/v1.DeviceSubRequest 1:name:string 2:deviceClassName:string 3:selectors?:[].DeviceSelector 4:allocationMode?:string 5:count?:int64 6:tolerations?:[].DeviceToleration 7:capacity?:*.CapacityRequirements
resource.k8s.io/v1.DeviceTaint 1:key:string 2:value?:string 3:effect:string 4:timeAdded?:*Time
resource.k8s.io/v1.DeviceTaintRule@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceTaintRuleSpec 3:status?:.DeviceTaintRuleStatus
resource.k8s.io/v1.DeviceTaintRuleSpec 1:deviceSelector?:*.DeviceTaintSelector 2:taint?:.DeviceTaint
resource.k8s.io/v1.DeviceTaintRuleStatus 1:conditions?:[]meta/v1.Condition
resource.k8s.io/v1.DeviceTaintSelector 2:driver?:*string 3:pool?:*string 4:device?:*string
resource.k8s.io/v1.DeviceToleration 1:key?:string 2:operator?:string 3:value?:string 4:effect?:string 5:tolerationSeconds?:*int64
resource.k8s.io/v1.ExactDeviceRequest 1:deviceClassName:string 2:selectors?:[].DeviceSelector 3:allocationMode?:string 4:count?:int64 5:adminAccess?:*bool 6:tolerations?:[].DeviceToleration 7:capacity?:*.CapacityRequirements
resource.k8s.io/v1.NetworkDeviceData 1:interfaceName?:string 2:ips?:[]string 3:hardwareAddress?:string
resource.k8s.io/v1.NodeAllocatableMapping 1:capacityKey?:*string 2:capacityMultiplier?:*Quantity 3:deviceMultiplier?:*Quantity
resource.k8s.io/v1.NodeAllocatableOverhead 1:perPod?:*Quantity 2:perContainer?:*Quantity
resource.k8s.io/v1.NodeAllocatableResource 3:mapping?:*.NodeAllocatableMapping 4:overhead?:*.NodeAllocatableOverhead
resource.k8s.io/v1.NodeAllocatableResourceMapping 1:capacityKey?:*string 2:allocationMultiplier?:*Quantity
resource.k8s.io/v1.OpaqueDeviceConfiguration 1:driver:string 2:parameters:RawExtension
resource.k8s.io/v1.ResourceClaim@34 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec 3:status?:.ResourceClaimStatus
resource.k8s.io/v1.ResourceClaimConsumerReference 1:apiGroup?:string 3:resource:string 4:name:string 5:uid:string
resource.k8s.io/v1.ResourceClaimSpec 1:devices:.DeviceClaim
resource.k8s.io/v1.ResourceClaimStatus 1:allocation?:*.AllocationResult 2:reservedFor?:[].ResourceClaimConsumerReference 4:devices?:[].AllocatedDeviceStatus
resource.k8s.io/v1.ResourceClaimTemplate@34 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimTemplateSpec
resource.k8s.io/v1.ResourceClaimTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec
resource.k8s.io/v1.ResourcePool 1:name:string 2:generation:int64 3:resourceSliceCount:int64
resource.k8s.io/v1.ResourceSlice@34 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceSliceSpec
resource.k8s.io/v1.ResourceSliceSpec 1:driver:string 2:pool:.ResourcePool 3:nodeName?:*string 4:nodeSelector?:*v1.NodeSelector 5:allNodes?:*bool 6:devices?:[].Device 7:perDeviceNodeSelection?:*bool 8:sharedCounters?:[].CounterSet 9:partitionTypeAttribute?:*string 10:skipNodeOperations?:[]string
resource.k8s.io/v1alpha1.AllocationResult 1:resourceHandle?:string 2:availableOnNodes?:*v1.NodeSelector 3:shareable?:bool
resource.k8s.io/v1alpha1.PodScheduling@26 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodSchedulingSpec 3:status?:.PodSchedulingStatus
resource.k8s.io/v1alpha1.PodSchedulingSpec 1:selectedNode?:string 2:potentialNodes?:[]string
resource.k8s.io/v1alpha1.PodSchedulingStatus 1:resourceClaims?:[].ResourceClaimSchedulingStatus
resource.k8s.io/v1alpha1.ResourceClaim@26 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec 3:status?:.ResourceClaimStatus
resource.k8s.io/v1alpha1.ResourceClaimConsumerReference 1:apiGroup?:string 3:resource:string 4:name:string 5:uid:string
resource.k8s.io/v1alpha1.ResourceClaimParametersReference 1:apiGroup?:string 2:kind:string 3:name:string
resource.k8s.io/v1alpha1.ResourceClaimSchedulingStatus 1:name?:string 2:unsuitableNodes?:[]string
resource.k8s.io/v1alpha1.ResourceClaimSpec 1:resourceClassName:string 2:parametersRef?:*.ResourceClaimParametersReference 3:allocationMode?:string
resource.k8s.io/v1alpha1.ResourceClaimStatus 1:driverName?:string 2:allocation?:*.AllocationResult 3:reservedFor?:[].ResourceClaimConsumerReference 4:deallocationRequested?:bool
resource.k8s.io/v1alpha1.ResourceClaimTemplate@26 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimTemplateSpec
resource.k8s.io/v1alpha1.ResourceClaimTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec
resource.k8s.io/v1alpha1.ResourceClass@26 1:metadata?:meta/v1.ObjectMeta 2:driverName:string 3:parametersRef?:*.ResourceClassParametersReference 4:suitableNodes?:*v1.NodeSelector
resource.k8s.io/v1alpha1.ResourceClassParametersReference 1:apiGroup?:string 2:kind:string 3:name:string 4:namespace?:string
resource.k8s.io/v1alpha2.AllocationResult 1:resourceHandles?:[].ResourceHandle 2:availableOnNodes?:*v1.NodeSelector 3:shareable?:bool
resource.k8s.io/v1alpha2.AllocationResultModel 1:namedResources?:*.NamedResourcesAllocationResult
resource.k8s.io/v1alpha2.DriverAllocationResult 1:vendorRequestParameters?:RawExtension 2::.AllocationResultModel
resource.k8s.io/v1alpha2.DriverRequests 1:driverName?:string 2:vendorParameters?:RawExtension 3:requests?:[].ResourceRequest
resource.k8s.io/v1alpha2.NamedResourcesAllocationResult 1:name:string
resource.k8s.io/v1alpha2.NamedResourcesAttribute 1:name:string 2::.NamedResourcesAttributeValue
resource.k8s.io/v1alpha2.NamedResourcesAttributeValue 6:quantity?:*Quantity 2:bool?:*bool 7:int?:*int64 8:intSlice?:*.NamedResourcesIntSlice 5:string?:*string 9:stringSlice?:*.NamedResourcesStringSlice 10:version?:*string
resource.k8s.io/v1alpha2.NamedResourcesFilter 1:selector:string
resource.k8s.io/v1alpha2.NamedResourcesInstance 1:name:string 2:attributes?:[].NamedResourcesAttribute
resource.k8s.io/v1alpha2.NamedResourcesIntSlice 1:ints:[]int64
resource.k8s.io/v1alpha2.NamedResourcesRequest 1:selector:string
resource.k8s.io/v1alpha2.NamedResourcesResources 1:instances:[].NamedResourcesInstance
resource.k8s.io/v1alpha2.NamedResourcesStringSlice 1:strings:[]string
resource.k8s.io/v1alpha2.PodSchedulingContext@27 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodSchedulingContextSpec 3:status?:.PodSchedulingContextStatus
resource.k8s.io/v1alpha2.PodSchedulingContextSpec 1:selectedNode?:string 2:potentialNodes?:[]string
resource.k8s.io/v1alpha2.PodSchedulingContextStatus 1:resourceClaims?:[].ResourceClaimSchedulingStatus
resource.k8s.io/v1alpha2.ResourceClaim@27 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec 3:status?:.ResourceClaimStatus
resource.k8s.io/v1alpha2.ResourceClaimConsumerReference 1:apiGroup?:string 3:resource:string 4:name:string 5:uid:string
resource.k8s.io/v1alpha2.ResourceClaimParameters@30 1:metadata?:meta/v1.ObjectMeta 2:generatedFrom?:*.ResourceClaimParametersReference 3:shareable?:bool 4:driverRequests?:[].DriverRequests
resource.k8s.io/v1alpha2.ResourceClaimParametersReference 1:apiGroup?:string 2:kind:string 3:name:string
resource.k8s.io/v1alpha2.ResourceClaimSchedulingStatus 1:name?:string 2:unsuitableNodes?:[]string
resource.k8s.io/v1alpha2.ResourceClaimSpec 1:resourceClassName:string 2:parametersRef?:*.ResourceClaimParametersReference 3:allocationMode?:string
resource.k8s.io/v1alpha2.ResourceClaimStatus 1:driverName?:string 2:allocation?:*.AllocationResult 3:reservedFor?:[].ResourceClaimConsumerReference 4:deallocationRequested?:bool
resource.k8s.io/v1alpha2.ResourceClaimTemplate@27 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimTemplateSpec
resource.k8s.io/v1alpha2.ResourceClaimTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec
resource.k8s.io/v1alpha2.ResourceClass@27 1:metadata?:meta/v1.ObjectMeta 2:driverName:string 3:parametersRef?:*.ResourceClassParametersReference 4:suitableNodes?:*v1.NodeSelector 5:structuredParameters?:*bool
resource.k8s.io/v1alpha2.ResourceClassParameters@30 1:metadata?:meta/v1.ObjectMeta 2:generatedFrom?:*.ResourceClassParametersReference 3:vendorParameters?:[].VendorParameters 4:filters?:[].ResourceFilter
resource.k8s.io/v1alpha2.ResourceClassParametersReference 1:apiGroup?:string 2:kind:string 3:name:string 4:namespace?:string
resource.k8s.io/v1alpha2.ResourceFilter 1:driverName?:string 2::.ResourceFilterModel
resource.k8s.io/v1alpha2.ResourceFilterModel 1:namedResources?:*.NamedResourcesFilter
resource.k8s.io/v1alpha2.ResourceHandle 1:driverName?:string 2:data?:string 5:structuredData?:*.StructuredResourceHandle
resource.k8s.io/v1alpha2.ResourceModel 1:namedResources?:*.NamedResourcesResources
resource.k8s.io/v1alpha2.ResourceRequest 1:vendorParameters?:RawExtension 2::.ResourceRequestModel
resource.k8s.io/v1alpha2.ResourceRequestModel 1:namedResources?:*.NamedResourcesRequest
resource.k8s.io/v1alpha2.ResourceSlice@30 1:metadata?:meta/v1.ObjectMeta 2:nodeName?:string 3:driverName:string 4::.ResourceModel
resource.k8s.io/v1alpha2.StructuredResourceHandle 1:vendorClassParameters?:RawExtension 2:vendorClaimParameters?:RawExtension 4:nodeName?:string 5:results:[].DriverAllocationResult
resource.k8s.io/v1alpha2.VendorParameters 1:driverName?:string 2:parameters?:RawExtension
resource.k8s.io/v1alpha3.AllocatedDeviceStatus 1:driver:string 2:pool:string 3:device:string 4:conditions:[]meta/v1.Condition 5:data?:*RawExtension 6:networkData?:*.NetworkDeviceData
resource.k8s.io/v1alpha3.AllocationResult 1:devices?:.DeviceAllocationResult 3:nodeSelector?:*v1.NodeSelector 4:controller?:string
resource.k8s.io/v1alpha3.BasicDevice 1:attributes?:{}.DeviceAttribute 2:capacity?:{}Quantity 3:consumesCounters?:[].DeviceCounterConsumption 4:nodeName?:*string 5:nodeSelector?:*v1.NodeSelector 6:allNodes?:*bool 7:taints?:[].DeviceTaint
resource.k8s.io/v1alpha3.CELDeviceSelector 1:expression:string
resource.k8s.io/v1alpha3.Counter 1:value:Quantity
resource.k8s.io/v1alpha3.CounterSet 1:name:string 2:counters?:{}.Counter
resource.k8s.io/v1alpha3.Device 1:name:string 2:basic?:*.BasicDevice
resource.k8s.io/v1alpha3.DeviceAllocationConfiguration 1:source:string 2:requests?:[]string 3::.DeviceConfiguration
resource.k8s.io/v1alpha3.DeviceAllocationResult 1:results?:[].DeviceRequestAllocationResult 2:config?:[].DeviceAllocationConfiguration
resource.k8s.io/v1alpha3.DeviceAttribute 2:int?:*int64 3:bool?:*bool 4:string?:*string 5:version?:*string
resource.k8s.io/v1alpha3.DeviceClaim 1:requests:[].DeviceRequest 2:constraints?:[].DeviceConstraint 3:config?:[].DeviceClaimConfiguration
resource.k8s.io/v1alpha3.DeviceClaimConfiguration 1:requests?:[]string 2::.DeviceConfiguration
resource.k8s.io/v1alpha3.DeviceClass@31 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceClassSpec
resource.k8s.io/v1alpha3.DeviceClassConfiguration 1::.DeviceConfiguration
resource.k8s.io/v1alpha3.DeviceClassSpec 1:selectors?:[].DeviceSelector 2:config?:[].DeviceClassConfiguration 3:suitableNodes?:*v1.NodeSelector
resource.k8s.io/v1alpha3.DeviceConfiguration 1:opaque?:*.OpaqueDeviceConfiguration
resource.k8s.io/v1alpha3.DeviceConstraint 1:requests?:[]string 2:matchAttribute?:*string
resource.k8s.io/v1alpha3.DeviceCounterConsumption 1:counterSet:string 2:counters?:{}.Counter
resource.k8s.io/v1alpha3.DeviceRequest 1:name:string 2:deviceClassName:string 3:selectors?:[].DeviceSelector 4:allocationMode?:string 5:count?:int64 6:adminAccess?:*bool 7:firstAvailable?:[].DeviceSubRequest 8:tolerations?:[].DeviceToleration
resource.k8s.io/v1alpha3.DeviceRequestAllocationResult 1:request:string 2:driver:string 3:pool:string 4:device:string 5:adminAccess:*bool 6:tolerations?:[].DeviceToleration
resource.k8s.io/v1alpha3.DeviceSelector 1:cel?:*.CELDeviceSelector
resource.k8s.io/v1alpha3.DeviceSubRequest 1:name:string 2:deviceClassName:string 3:selectors?:[].DeviceSelector 4:allocationMode?:string 5:count?:int64 7:tolerations?:[].DeviceToleration
resource.k8s.io/v1alpha3.DeviceTaint 1:key:string 2:value?:string 3:effect:string 4:timeAdded?:*Time
resource.k8s.io/v1alpha3.DeviceTaintRule@33 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceTaintRuleSpec 3:status?:.DeviceTaintRuleStatus
resource.k8s.io/v1alpha3.DeviceTaintRuleSpec 1:deviceSelector?:*.DeviceTaintSelector 2:taint?:.DeviceTaint
resource.k8s.io/v1alpha3.DeviceTaintRuleStatus 1:conditions?:[]meta/v1.Condition
resource.k8s.io/v1alpha3.DeviceTaintSelector 1:deviceClassName?:*string 2:driver?:*string 3:pool?:*string 4:device?:*string 5:selectors?:[].DeviceSelector
resource.k8s.io/v1alpha3.DeviceToleration 1:key?:string 2:operator?:string 3:value?:string 4:effect?:string 5:tolerationSeconds?:*int64
resource.k8s.io/v1alpha3.NetworkDeviceData 1:interfaceName?:string 2:ips?:[]string 3:hardwareAddress?:string
resource.k8s.io/v1alpha3.OpaqueDeviceConfiguration 1:driver:string 2:parameters:RawExtension
resource.k8s.io/v1alpha3.PartitionTypeStatus 4:attribute?:string 1:type?:string 2:total?:*int32 3:allocatable?:*int32
resource.k8s.io/v1alpha3.PodSchedulingContext@31 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodSchedulingContextSpec 3:status?:.PodSchedulingContextStatus
resource.k8s.io/v1alpha3.PodSchedulingContextSpec 1:selectedNode?:string 2:potentialNodes?:[]string
resource.k8s.io/v1alpha3.PodSchedulingContextStatus 1:resourceClaims?:[].ResourceClaimSchedulingStatus
resource.k8s.io/v1alpha3.PoolStatus 1:driver?:string 2:poolName?:string 9:generation:int64 8:resourceSliceCount?:*int32 4:totalDevices?:*int32 5:allocatedDevices?:*int32 6:availableDevices?:*int32 7:unavailableDevices?:*int32 3:nodeName?:*string 10:validationError?:*string 11:partitionSummary?:[].PartitionTypeStatus 13:shareableSummary?:*.ShareableSummaryStatus
resource.k8s.io/v1alpha3.ResourceClaim@31 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec 3:status?:.ResourceClaimStatus
resource.k8s.io/v1alpha3.ResourceClaimConsumerReference 1:apiGroup?:string 3:resource:string 4:name:string 5:uid:string
resource.k8s.io/v1alpha3.ResourceClaimSchedulingStatus 1:name:string 2:unsuitableNodes?:[]string
resource.k8s.io/v1alpha3.ResourceClaimSpec 1:devices:.DeviceClaim 2:controller?:string
resource.k8s.io/v1alpha3.ResourceClaimStatus 1:allocation?:*.AllocationResult 2:reservedFor?:[].ResourceClaimConsumerReference 3:deallocationRequested?:bool 4:devices?:[].AllocatedDeviceStatus
resource.k8s.io/v1alpha3.ResourceClaimTemplate@31 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimTemplateSpec
resource.k8s.io/v1alpha3.ResourceClaimTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec
resource.k8s.io/v1alpha3.ResourcePool 1:name:string 2:generation:int64 3:resourceSliceCount:int64
resource.k8s.io/v1alpha3.ResourcePoolStatusRequest@36 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourcePoolStatusRequestSpec 3:status?:*.ResourcePoolStatusRequestStatus
resource.k8s.io/v1alpha3.ResourcePoolStatusRequestSpec 1:driver:string 2:poolName?:*string 3:limit?:*int32 4:defaultPartitionTypeAttribute?:*string
resource.k8s.io/v1alpha3.ResourcePoolStatusRequestStatus 6:poolCount?:*int32 2:pools?:[].PoolStatus 3:conditions?:[]meta/v1.Condition
resource.k8s.io/v1alpha3.ResourceSlice@31 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceSliceSpec
resource.k8s.io/v1alpha3.ResourceSliceSpec 1:driver:string 2:pool:.ResourcePool 3:nodeName?:string 4:nodeSelector?:*v1.NodeSelector 5:allNodes?:bool 6:devices:[].Device 7:perDeviceNodeSelection?:*bool 8:sharedCounters?:[].CounterSet
resource.k8s.io/v1alpha3.ShareableCapacityStatus 1:name?:string 2:total?:*Quantity 3:consumed?:*Quantity 4:available?:*Quantity
resource.k8s.io/v1alpha3.ShareableSummaryStatus 1:fullyAvailableDevices?:*int32 2:partiallyAvailableDevices?:*int32 3:capacity?:[].ShareableCapacityStatus
resource.k8s.io/v1beta1.AllocatedDeviceStatus 1:driver:string 2:pool:string 3:device:string 4:conditions:[]meta/v1.Condition 5:data?:*RawExtension 6:networkData?:*.NetworkDeviceData 7:shareID?:*string
resource.k8s.io/v1beta1.AllocationResult 1:devices?:.DeviceAllocationResult 3:nodeSelector?:*v1.NodeSelector 5:allocationTimestamp?:*Time
resource.k8s.io/v1beta1.BasicDevice 1:attributes?:{}.DeviceAttribute 2:capacity?:{}.DeviceCapacity 3:consumesCounters?:[].DeviceCounterConsumption 4:nodeName?:*string 5:nodeSelector?:*v1.NodeSelector 6:allNodes?:*bool 7:taints?:[].DeviceTaint 8:bindsToNode?:*bool 9:bindingConditions?:[]string 10:bindingFailureConditions?:[]string 11:allowMultipleAllocations?:*bool 12:nodeAllocatableResourceMappings?:{}.NodeAllocatableResourceMapping 14:nodeAllocatableResources?:{}.NodeAllocatableResource
resource.k8s.io/v1beta1.CELDeviceSelector 1:expression:string
resource.k8s.io/v1beta1.CapacityRequestPolicy 1:default:*Quantity 3:validValues?:[]Quantity 4:validRange?:*.CapacityRequestPolicyRange
resource.k8s.io/v1beta1.CapacityRequestPolicyRange 1:min?:*Quantity 2:max?:*Quantity 3:step?:*Quantity
resource.k8s.io/v1beta1.CapacityRequirements 1:requests?:{}Quantity
resource.k8s.io/v1beta1.Counter 1:value:Quantity
resource.k8s.io/v1beta1.CounterSet 1:name:string 2:counters?:{}.Counter
resource.k8s.io/v1beta1.Device 1:name:string 2:basic?:*.BasicDevice
resource.k8s.io/v1beta1.DeviceAllocationConfiguration 1:source:string 2:requests?:[]string 3::.DeviceConfiguration
resource.k8s.io/v1beta1.DeviceAllocationResult 1:results?:[].DeviceRequestAllocationResult 2:config?:[].DeviceAllocationConfiguration
resource.k8s.io/v1beta1.DeviceAttribute 2:int?:*int64 3:bool?:*bool 4:string?:*string 5:version?:*string 6:ints?:[]int64 7:bools?:[]bool 8:strings?:[]string 9:versions?:[]string
resource.k8s.io/v1beta1.DeviceCapacity 1:value:Quantity 2:requestPolicy?:*.CapacityRequestPolicy
resource.k8s.io/v1beta1.DeviceClaim 1:requests:[].DeviceRequest 2:constraints?:[].DeviceConstraint 3:config?:[].DeviceClaimConfiguration
resource.k8s.io/v1beta1.DeviceClaimConfiguration 1:requests?:[]string 2::.DeviceConfiguration
resource.k8s.io/v1beta1.DeviceClass@32 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceClassSpec
resource.k8s.io/v1beta1.DeviceClassConfiguration 1::.DeviceConfiguration
resource.k8s.io/v1beta1.DeviceClassSpec 1:selectors?:[].DeviceSelector 2:config?:[].DeviceClassConfiguration 4:extendedResourceName?:*string
resource.k8s.io/v1beta1.DeviceConfiguration 1:opaque?:*.OpaqueDeviceConfiguration
resource.k8s.io/v1beta1.DeviceConstraint 1:requests?:[]string 2:matchAttribute?:*string 3:distinctAttribute?:*string
resource.k8s.io/v1beta1.DeviceCounterConsumption 1:counterSet:string 2:counters?:{}.Counter
resource.k8s.io/v1beta1.DeviceRequest 1:name:string 2:deviceClassName:string 3:selectors?:[].DeviceSelector 4:allocationMode?:string 5:count?:int64 6:adminAccess?:*bool 7:firstAvailable?:[].DeviceSubRequest 8:tolerations?:[].DeviceToleration 9:capacity?:*.CapacityRequirements
resource.k8s.io/v1beta1.DeviceRequestAllocationResult 1:request:string 2:driver:string 3:pool:string 4:device:string 5:adminAccess?:*bool 6:tolerations?:[].DeviceToleration 7:bindingConditions?:[]string 8:bindingFailureConditions?:[]string 9:shareID?:*string 10:consumedCapacity?:{}Quantity 11:skipNodeOperations?:[]string
resource.k8s.io/v1beta1.DeviceSelector 1:cel?:*.CELDeviceSelector
resource.k8s.io/v1beta1.DeviceSubRequest 1:name:string 2:deviceClassName:string 3:selectors?:[].DeviceSelector 4:allocationMode?:string 5:count?:int64 7:tolerations?:[].DeviceToleration 8:capacity?:*.CapacityRequirements
resource.k8s.io/v1beta1.DeviceTaint 1:key:string 2:value?:string 3:effect:string 4:timeAdded?:*Time
resource.k8s.io/v1beta1.DeviceToleration 1:key?:string 2:operator?:string 3:value?:string 4:effect?:string 5:tolerationSeconds?:*int64
resource.k8s.io/v1beta1.NetworkDeviceData 1:interfaceName?:string 2:ips?:[]string 3:hardwareAddress?:string
resource.k8s.io/v1beta1.NodeAllocatableMapping 1:capacityKey?:*string 2:capacityMultiplier?:*Quantity 3:deviceMultiplier?:*Quantity
resource.k8s.io/v1beta1.NodeAllocatableOverhead 1:perPod?:*Quantity 2:perContainer?:*Quantity
resource.k8s.io/v1beta1.NodeAllocatableResource 3:mapping?:*.NodeAllocatableMapping 4:overhead?:*.NodeAllocatableOverhead
resource.k8s.io/v1beta1.NodeAllocatableResourceMapping 1:capacityKey?:*string 2:allocationMultiplier?:*Quantity
resource.k8s.io/v1beta1.OpaqueDeviceConfiguration 1:driver:string 2:parameters:RawExtension
resource.k8s.io/v1beta1.ResourceClaim@32 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec 3:status?:.ResourceClaimStatus
resource.k8s.io/v1beta1.ResourceClaimConsumerReference 1:apiGroup?:string 3:resource:string 4:name:string 5:uid:string
resource.k8s.io/v1beta1.ResourceClaimSpec 1:devices:.DeviceClaim
resource.k8s.io/v1beta1.ResourceClaimStatus 1:allocation?:*.AllocationResult 2:reservedFor?:[].ResourceClaimConsumerReference 4:devices?:[].AllocatedDeviceStatus
resource.k8s.io/v1beta1.ResourceClaimTemplate@32 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimTemplateSpec
resource.k8s.io/v1beta1.ResourceClaimTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec
resource.k8s.io/v1beta1.ResourcePool 1:name:string 2:generation:int64 3:resourceSliceCount:int64
resource.k8s.io/v1beta1.ResourceSlice@32 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceSliceSpec
resource.k8s.io/v1beta1.ResourceSliceSpec 1:driver:string 2:pool:.ResourcePool 3:nodeName?:string 4:nodeSelector?:*v1.NodeSelector 5:allNodes?:bool 6:devices?:[].Device 7:perDeviceNodeSelection?:*bool 8:sharedCounters?:[].CounterSet 9:partitionTypeAttribute?:*string 10:skipNodeOperations?:[]string
resource.k8s.io/v1beta2.AllocatedDeviceStatus 1:driver:string 2:pool:string 3:device:string 4:conditions:[]meta/v1.Condition 5:data?:*RawExtension 6:networkData?:*.NetworkDeviceData 7:shareID?:*string
resource.k8s.io/v1beta2.AllocationResult 1:devices?:.DeviceAllocationResult 3:nodeSelector?:*v1.NodeSelector 5:allocationTimestamp?:*Time
resource.k8s.io/v1beta2.CELDeviceSelector 1:expression:string
resource.k8s.io/v1beta2.CapacityRequestPolicy 1:default:*Quantity 3:validValues?:[]Quantity 4:validRange?:*.CapacityRequestPolicyRange
resource.k8s.io/v1beta2.CapacityRequestPolicyRange 1:min?:*Quantity 2:max?:*Quantity 3:step?:*Quantity
resource.k8s.io/v1beta2.CapacityRequirements 1:requests?:{}Quantity
resource.k8s.io/v1beta2.Counter 1:value:Quantity
resource.k8s.io/v1beta2.CounterSet 1:name:string 2:counters?:{}.Counter
resource.k8s.io/v1beta2.Device 1:name:string 2:attributes?:{}.DeviceAttribute 3:capacity?:{}.DeviceCapacity 4:consumesCounters?:[].DeviceCounterConsumption 5:nodeName?:*string 6:nodeSelector?:*v1.NodeSelector 7:allNodes?:*bool 8:taints?:[].DeviceTaint 9:bindsToNode?:*bool 10:bindingConditions?:[]string 11:bindingFailureConditions?:[]string 12:allowMultipleAllocations?:*bool 13:nodeAllocatableResourceMappings?:{}.NodeAllocatableResourceMapping 14:nodeAllocatableResources?:{}.NodeAllocatableResource
resource.k8s.io/v1beta2.DeviceAllocationConfiguration 1:source:string 2:requests?:[]string 3::.DeviceConfiguration
resource.k8s.io/v1beta2.DeviceAllocationResult 1:results?:[].DeviceRequestAllocationResult 2:config?:[].DeviceAllocationConfiguration
resource.k8s.io/v1beta2.DeviceAttribute 2:int?:*int64 3:bool?:*bool 4:string?:*string 5:version?:*string 6:ints?:[]int64 7:bools?:[]bool 8:strings?:[]string 9:versions?:[]string
resource.k8s.io/v1beta2.DeviceCapacity 1:value:Quantity 2:requestPolicy?:*.CapacityRequestPolicy
resource.k8s.io/v1beta2.DeviceClaim 1:requests:[].DeviceRequest 2:constraints?:[].DeviceConstraint 3:config?:[].DeviceClaimConfiguration
resource.k8s.io/v1beta2.DeviceClaimConfiguration 1:requests?:[]string 2::.DeviceConfiguration
resource.k8s.io/v1beta2.DeviceClass@33 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceClassSpec
resource.k8s.io/v1beta2.DeviceClassConfiguration 1::.DeviceConfiguration
resource.k8s.io/v1beta2.DeviceClassSpec 1:selectors?:[].DeviceSelector 2:config?:[].DeviceClassConfiguration 4:extendedResourceName?:*string
resource.k8s.io/v1beta2.DeviceConfiguration 1:opaque?:*.OpaqueDeviceConfiguration
resource.k8s.io/v1beta2.DeviceConstraint 1:requests?:[]string 2:matchAttribute?:*string 3:distinctAttribute?:*string
resource.k8s.io/v1beta2.DeviceCounterConsumption 1:counterSet:string 2:counters?:{}.Counter
resource.k8s.io/v1beta2.DeviceRequest 1:name:string 2:exactly?:*.ExactDeviceRequest 3:firstAvailable?:[].DeviceSubRequest
resource.k8s.io/v1beta2.DeviceRequestAllocationResult 1:request:string 2:driver:string 3:pool:string 4:device:string 5:adminAccess?:*bool 6:tolerations?:[].DeviceToleration 7:bindingConditions?:[]string 8:bindingFailureConditions?:[]string 9:shareID?:*string 10:consumedCapacity?:{}Quantity 11:skipNodeOperations?:[]string
resource.k8s.io/v1beta2.DeviceSelector 1:cel?:*.CELDeviceSelector
resource.k8s.io/v1beta2.DeviceSubRequest 1:name:string 2:deviceClassName:string 3:selectors?:[].DeviceSelector 4:allocationMode?:string 5:count?:int64 6:tolerations?:[].DeviceToleration 7:capacity?:*.CapacityRequirements
resource.k8s.io/v1beta2.DeviceTaint 1:key:string 2:value?:string 3:effect:string 4:timeAdded?:*Time
resource.k8s.io/v1beta2.DeviceTaintRule@36 1:metadata?:meta/v1.ObjectMeta 2:spec:.DeviceTaintRuleSpec 3:status?:.DeviceTaintRuleStatus
resource.k8s.io/v1beta2.DeviceTaintRuleSpec 1:deviceSelector?:*.DeviceTaintSelector 2:taint?:.DeviceTaint
resource.k8s.io/v1beta2.DeviceTaintRuleStatus 1:conditions?:[]meta/v1.Condition
resource.k8s.io/v1beta2.DeviceTaintSelector 2:driver?:*string 3:pool?:*string 4:device?:*string
resource.k8s.io/v1beta2.DeviceToleration 1:key?:string 2:operator?:string 3:value?:string 4:effect?:string 5:tolerationSeconds?:*int64
resource.k8s.io/v1beta2.ExactDeviceRequest 1:deviceClassName:string 2:selectors?:[].DeviceSelector 3:allocationMode?:string 4:count?:int64 5:adminAccess?:*bool 6:tolerations?:[].DeviceToleration 7:capacity?:*.CapacityRequirements
resource.k8s.io/v1beta2.NetworkDeviceData 1:interfaceName?:string 2:ips?:[]string 3:hardwareAddress?:string
resource.k8s.io/v1beta2.NodeAllocatableMapping 1:capacityKey?:*string 2:capacityMultiplier?:*Quantity 3:deviceMultiplier?:*Quantity
resource.k8s.io/v1beta2.NodeAllocatableOverhead 1:perPod?:*Quantity 2:perContainer?:*Quantity
resource.k8s.io/v1beta2.NodeAllocatableResource 3:mapping?:*.NodeAllocatableMapping 4:overhead?:*.NodeAllocatableOverhead
resource.k8s.io/v1beta2.NodeAllocatableResourceMapping 1:capacityKey?:*string 2:allocationMultiplier?:*Quantity
resource.k8s.io/v1beta2.OpaqueDeviceConfiguration 1:driver:string 2:parameters:RawExtension
resource.k8s.io/v1beta2.ResourceClaim@33 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec 3:status?:.ResourceClaimStatus
resource.k8s.io/v1beta2.ResourceClaimConsumerReference 1:apiGroup?:string 3:resource:string 4:name:string 5:uid:string
resource.k8s.io/v1beta2.ResourceClaimSpec 1:devices:.DeviceClaim
resource.k8s.io/v1beta2.ResourceClaimStatus 1:allocation?:*.AllocationResult 2:reservedFor?:[].ResourceClaimConsumerReference 4:devices?:[].AllocatedDeviceStatus
resource.k8s.io/v1beta2.ResourceClaimTemplate@33 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimTemplateSpec
resource.k8s.io/v1beta2.ResourceClaimTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceClaimSpec
resource.k8s.io/v1beta2.ResourcePool 1:name:string 2:generation:int64 3:resourceSliceCount:int64
resource.k8s.io/v1beta2.ResourceSlice@33 1:metadata?:meta/v1.ObjectMeta 2:spec:.ResourceSliceSpec
resource.k8s.io/v1beta2.ResourceSliceSpec 1:driver:string 2:pool:.ResourcePool 3:nodeName?:*string 4:nodeSelector?:*v1.NodeSelector 5:allNodes?:*bool 6:devices?:[].Device 7:perDeviceNodeSelection?:*bool 8:sharedCounters?:[].CounterSet 9:partitionTypeAttribute?:*string 10:skipNodeOperations?:[]string
scheduling.k8s.io/v1.PriorityClass@19 1:metadata?:meta/v1.ObjectMeta 2:value:int32 3:globalDefault?:bool 4:description?:string 5:preemptionPolicy?:*string
scheduling.k8s.io/v1alpha1.BasicSchedulingPolicy
scheduling.k8s.io/v1alpha1.GangSchedulingPolicy 1:minCount:int32
scheduling.k8s.io/v1alpha1.PodGroup 1:name:string 3:policy:.PodGroupPolicy
scheduling.k8s.io/v1alpha1.PodGroupPolicy 2:basic?:*.BasicSchedulingPolicy 3:gang?:*.GangSchedulingPolicy
scheduling.k8s.io/v1alpha1.PriorityClass@19 1:metadata?:meta/v1.ObjectMeta 2:value:int32 3:globalDefault?:bool 4:description?:string 5:preemptionPolicy?:*string
scheduling.k8s.io/v1alpha1.TypedLocalObjectReference 1:apiGroup?:string 2:kind:string 3:name:string
scheduling.k8s.io/v1alpha1.Workload@35 1:metadata?:meta/v1.ObjectMeta 2:spec:.WorkloadSpec
scheduling.k8s.io/v1alpha1.WorkloadSpec 1:controllerRef?:*.TypedLocalObjectReference 2:podGroups:[].PodGroup
scheduling.k8s.io/v1alpha2.BasicSchedulingPolicy
scheduling.k8s.io/v1alpha2.GangSchedulingPolicy 1:minCount:int32
scheduling.k8s.io/v1alpha2.PodGroup@36 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodGroupSpec 3:status?:.PodGroupStatus
scheduling.k8s.io/v1alpha2.PodGroupResourceClaim 1:name:string 2:resourceClaimName?:*string 3:resourceClaimTemplateName?:*string
scheduling.k8s.io/v1alpha2.PodGroupResourceClaimStatus 1:name:string 2:resourceClaimName?:*string
scheduling.k8s.io/v1alpha2.PodGroupSchedulingConstraints 1:topology?:[].TopologyConstraint
scheduling.k8s.io/v1alpha2.PodGroupSchedulingPolicy 1:basic?:*.BasicSchedulingPolicy 2:gang?:*.GangSchedulingPolicy
scheduling.k8s.io/v1alpha2.PodGroupSpec 1:podGroupTemplateRef:*.PodGroupTemplateReference 2:schedulingPolicy:.PodGroupSchedulingPolicy 3:schedulingConstraints?:*.PodGroupSchedulingConstraints 4:resourceClaims?:[].PodGroupResourceClaim 5:disruptionMode?:*string 6:priorityClassName?:string 7:priority?:*int32
scheduling.k8s.io/v1alpha2.PodGroupStatus 1:conditions?:[]meta/v1.Condition 2:resourceClaimStatuses?:[].PodGroupResourceClaimStatus
scheduling.k8s.io/v1alpha2.PodGroupTemplate 1:name:string 2:schedulingPolicy:.PodGroupSchedulingPolicy 3:schedulingConstraints:*.PodGroupSchedulingConstraints 4:resourceClaims?:[].PodGroupResourceClaim 5:disruptionMode?:*string 6:priorityClassName?:string 7:priority?:*int32
scheduling.k8s.io/v1alpha2.PodGroupTemplateReference 1:workload:*.WorkloadPodGroupTemplateReference
scheduling.k8s.io/v1alpha2.TopologyConstraint 1:key:string
scheduling.k8s.io/v1alpha2.TypedLocalObjectReference 1:apiGroup?:string 2:kind:string 3:name:string
scheduling.k8s.io/v1alpha2.Workload@36 1:metadata?:meta/v1.ObjectMeta 2:spec:.WorkloadSpec
scheduling.k8s.io/v1alpha2.WorkloadPodGroupTemplateReference 1:workloadName:string 2:podGroupTemplateName:string
scheduling.k8s.io/v1alpha2.WorkloadSpec 1:controllerRef?:*.TypedLocalObjectReference 2:podGroupTemplates:[].PodGroupTemplate
scheduling.k8s.io/v1alpha3.AllCompositeDisruptionMode
scheduling.k8s.io/v1alpha3.AllDisruptionMode
scheduling.k8s.io/v1alpha3.BasicSchedulingPolicy
scheduling.k8s.io/v1alpha3.CompositeBasicSchedulingPolicy
scheduling.k8s.io/v1alpha3.CompositeDisruptionMode 1:single?:*.SingleCompositeDisruptionMode 2:all?:*.AllCompositeDisruptionMode
scheduling.k8s.io/v1alpha3.CompositeGangSchedulingPolicy 1:minGroupCount:int32
scheduling.k8s.io/v1alpha3.CompositePodGroup@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.CompositePodGroupSpec 3:status?:.CompositePodGroupStatus
scheduling.k8s.io/v1alpha3.CompositePodGroupSchedulingConstraints 1:topology?:[].TopologyConstraint
scheduling.k8s.io/v1alpha3.CompositePodGroupSchedulingPolicy 1:basic?:*.CompositeBasicSchedulingPolicy 2:gang?:*.CompositeGangSchedulingPolicy
scheduling.k8s.io/v1alpha3.CompositePodGroupSpec 1:parentCompositePodGroupName?:*string 2:workloadRef:*.WorkloadReference 3:schedulingPolicy:.CompositePodGroupSchedulingPolicy 4:schedulingConstraints?:*.CompositePodGroupSchedulingConstraints 5:disruptionMode?:*.CompositeDisruptionMode 6:priorityClassName?:string 7:priority?:*int32 8:preemptionPolicy?:*string
scheduling.k8s.io/v1alpha3.CompositePodGroupStatus 1:conditions?:[]meta/v1.Condition
scheduling.k8s.io/v1alpha3.CompositePodGroupTemplate 1:name:string 2:schedulingPolicy:.CompositePodGroupSchedulingPolicy 3:schedulingConstraints?:*.CompositePodGroupSchedulingConstraints 4:disruptionMode?:*.CompositeDisruptionMode 5:priorityClassName?:string 6:priority?:*int32 7:preemptionPolicy?:*string 8:podGroupTemplates?:[].PodGroupTemplate 9:compositePodGroupTemplates?:[].CompositePodGroupTemplate
scheduling.k8s.io/v1alpha3.DisruptionMode 1:single?:*.SingleDisruptionMode 2:all?:*.AllDisruptionMode
scheduling.k8s.io/v1alpha3.GangSchedulingPolicy 1:minCount:int32
scheduling.k8s.io/v1alpha3.PodGroup@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodGroupSpec 3:status?:.PodGroupStatus
scheduling.k8s.io/v1alpha3.PodGroupResourceClaim 1:name:string 2:resourceClaimName?:*string 3:resourceClaimTemplateName?:*string
scheduling.k8s.io/v1alpha3.PodGroupResourceClaimStatus 1:name:string 2:resourceClaimName?:*string
scheduling.k8s.io/v1alpha3.PodGroupSchedulingConstraints 1:topology?:[].TopologyConstraint
scheduling.k8s.io/v1alpha3.PodGroupSchedulingPolicy 1:basic?:*.BasicSchedulingPolicy 2:gang?:*.GangSchedulingPolicy
scheduling.k8s.io/v1alpha3.PodGroupSpec 1:parentCompositePodGroupName?:*string 2:workloadRef?:*.WorkloadReference 3:schedulingPolicy:.PodGroupSchedulingPolicy 4:schedulingConstraints?:*.PodGroupSchedulingConstraints 5:resourceClaims?:[].PodGroupResourceClaim 6:disruptionMode?:*.DisruptionMode 7:priorityClassName?:string 8:priority?:*int32 9:preemptionPolicy?:*string
scheduling.k8s.io/v1alpha3.PodGroupStatus 1:conditions?:[]meta/v1.Condition 2:resourceClaimStatuses?:[].PodGroupResourceClaimStatus
scheduling.k8s.io/v1alpha3.PodGroupTemplate 1:name:string 2:schedulingPolicy:.PodGroupSchedulingPolicy 3:schedulingConstraints:*.PodGroupSchedulingConstraints 4:resourceClaims?:[].PodGroupResourceClaim 5:disruptionMode?:*.DisruptionMode 6:priorityClassName?:string 7:priority?:*int32 8:preemptionPolicy?:*string
scheduling.k8s.io/v1alpha3.SingleCompositeDisruptionMode
scheduling.k8s.io/v1alpha3.SingleDisruptionMode
scheduling.k8s.io/v1alpha3.TopologyConstraint 1:key:string
scheduling.k8s.io/v1alpha3.TypedLocalObjectReference 1:apiGroup?:string 2:kind:string 3:name:string
scheduling.k8s.io/v1alpha3.Workload@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.WorkloadSpec
scheduling.k8s.io/v1alpha3.WorkloadPodGroupAllDisruptionMode
scheduling.k8s.io/v1alpha3.WorkloadPodGroupBasicSchedulingPolicy
scheduling.k8s.io/v1alpha3.WorkloadPodGroupDisruptionMode 1:single?:*.WorkloadPodGroupSingleDisruptionMode 2:all?:*.WorkloadPodGroupAllDisruptionMode
scheduling.k8s.io/v1alpha3.WorkloadPodGroupGangSchedulingPolicy 1:minCount?:*int32
scheduling.k8s.io/v1alpha3.WorkloadPodGroupResourceClaim 1:name:string 2:resourceClaimName?:*string 3:resourceClaimTemplateName?:*string
scheduling.k8s.io/v1alpha3.WorkloadPodGroupSchedulingConstraints 1:topology?:[].TopologyConstraint
scheduling.k8s.io/v1alpha3.WorkloadPodGroupSchedulingPolicy 1:basic?:*.WorkloadPodGroupBasicSchedulingPolicy 2:gang?:*.WorkloadPodGroupGangSchedulingPolicy
scheduling.k8s.io/v1alpha3.WorkloadPodGroupSingleDisruptionMode
scheduling.k8s.io/v1alpha3.WorkloadReference 1:workloadName:string 2:templateName:string
scheduling.k8s.io/v1alpha3.WorkloadSpec 1:controllerRef?:*.TypedLocalObjectReference 2:podGroupTemplates:[].PodGroupTemplate 3:compositePodGroupTemplates?:[].CompositePodGroupTemplate
scheduling.k8s.io/v1beta1.AllCompositeDisruptionMode
scheduling.k8s.io/v1beta1.AllDisruptionMode
scheduling.k8s.io/v1beta1.BasicSchedulingPolicy
scheduling.k8s.io/v1beta1.CompositeBasicSchedulingPolicy
scheduling.k8s.io/v1beta1.CompositeDisruptionMode 1:single?:*.SingleCompositeDisruptionMode 2:all?:*.AllCompositeDisruptionMode
scheduling.k8s.io/v1beta1.CompositeGangSchedulingPolicy 1:minGroupCount:int32
scheduling.k8s.io/v1beta1.CompositePodGroupSchedulingConstraints 1:topology?:[].TopologyConstraint
scheduling.k8s.io/v1beta1.CompositePodGroupSchedulingPolicy 1:basic?:*.CompositeBasicSchedulingPolicy 2:gang?:*.CompositeGangSchedulingPolicy
scheduling.k8s.io/v1beta1.CompositePodGroupTemplate 1:name:string 2:schedulingPolicy:.CompositePodGroupSchedulingPolicy 3:schedulingConstraints?:*.CompositePodGroupSchedulingConstraints 4:disruptionMode?:*.CompositeDisruptionMode 5:priorityClassName?:string 6:priority?:*int32 7:preemptionPolicy?:*string 8:podGroupTemplates?:[].PodGroupTemplate 9:compositePodGroupTemplates?:[].CompositePodGroupTemplate
scheduling.k8s.io/v1beta1.DisruptionMode 1:single?:*.SingleDisruptionMode 2:all?:*.AllDisruptionMode
scheduling.k8s.io/v1beta1.GangSchedulingPolicy 1:minCount:int32
scheduling.k8s.io/v1beta1.PodGroup@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.PodGroupSpec 3:status?:.PodGroupStatus
scheduling.k8s.io/v1beta1.PodGroupResourceClaim 1:name:string 2:resourceClaimName?:*string 3:resourceClaimTemplateName?:*string
scheduling.k8s.io/v1beta1.PodGroupResourceClaimStatus 1:name:string 2:resourceClaimName?:*string
scheduling.k8s.io/v1beta1.PodGroupSchedulingConstraints 1:topology?:[].TopologyConstraint
scheduling.k8s.io/v1beta1.PodGroupSchedulingPolicy 1:basic?:*.BasicSchedulingPolicy 2:gang?:*.GangSchedulingPolicy
scheduling.k8s.io/v1beta1.PodGroupSpec 1:parentCompositePodGroupName?:*string 2:workloadRef?:*.WorkloadReference 3:schedulingPolicy:.PodGroupSchedulingPolicy 4:schedulingConstraints?:*.PodGroupSchedulingConstraints 5:resourceClaims?:[].PodGroupResourceClaim 6:disruptionMode?:*.DisruptionMode 7:priorityClassName?:string 8:priority?:*int32 9:preemptionPolicy?:*string
scheduling.k8s.io/v1beta1.PodGroupStatus 1:conditions?:[]meta/v1.Condition 2:resourceClaimStatuses?:[].PodGroupResourceClaimStatus
scheduling.k8s.io/v1beta1.PodGroupTemplate 1:name:string 2:schedulingPolicy:.PodGroupSchedulingPolicy 3:schedulingConstraints:*.PodGroupSchedulingConstraints 4:resourceClaims?:[].PodGroupResourceClaim 5:disruptionMode?:*.DisruptionMode 6:priorityClassName?:string 7:priority?:*int32 8:preemptionPolicy?:*string
scheduling.k8s.io/v1beta1.PriorityClass@19 1:metadata?:meta/v1.ObjectMeta 2:value:int32 3:globalDefault?:bool 4:description?:string 5:preemptionPolicy?:*string
scheduling.k8s.io/v1beta1.SingleCompositeDisruptionMode
scheduling.k8s.io/v1beta1.SingleDisruptionMode
scheduling.k8s.io/v1beta1.TopologyConstraint 1:key:string
scheduling.k8s.io/v1beta1.TypedLocalObjectReference 1:apiGroup?:string 2:kind:string 3:name:string
scheduling.k8s.io/v1beta1.Workload@37 1:metadata?:meta/v1.ObjectMeta 2:spec:.WorkloadSpec
scheduling.k8s.io/v1beta1.WorkloadReference 1:workloadName:string 2:templateName:string
scheduling.k8s.io/v1beta1.WorkloadSpec 1:controllerRef?:*.TypedLocalObjectReference 2:podGroupTemplates:[].PodGroupTemplate 3:compositePodGroupTemplates?:[].CompositePodGroupTemplate
settings.k8s.io/v1alpha1.PodPreset@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodPresetSpec
settings.k8s.io/v1alpha1.PodPresetSpec 1:selector?:meta/v1.LabelSelector 2:env?:[]v1.EnvVar 3:envFrom?:[]v1.EnvFromSource 4:volumes?:[]v1.Volume 5:volumeMounts?:[]v1.VolumeMount
storage.k8s.io/v1.CSIDriver@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.CSIDriverSpec
storage.k8s.io/v1.CSIDriverSpec 1:attachRequired?:*bool 2:podInfoOnMount?:*bool 3:volumeLifecycleModes?:[]string 4:storageCapacity?:*bool 5:fsGroupPolicy?:*string 6:tokenRequests?:[].TokenRequest 7:requiresRepublish?:*bool 8:seLinuxMount?:*bool 9:nodeAllocatableUpdatePeriodSeconds?:*int64 10:serviceAccountTokenInSecrets?:*bool 11:preventPodSchedulingIfMissing?:*bool
storage.k8s.io/v1.CSINode@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.CSINodeSpec 3:status?:.CSINodeStatus
storage.k8s.io/v1.CSINodeDriver 1:name:string 2:nodeID:string 3:topologyKeys:[]string 4:allocatable?:*.VolumeNodeResources
storage.k8s.io/v1.CSINodeSpec 1:drivers:[].CSINodeDriver
storage.k8s.io/v1.CSINodeStatus 1:storageHealth?:[].StorageHealth
storage.k8s.io/v1.CSIStorageCapacity@24 1:metadata?:meta/v1.ObjectMeta 2:nodeTopology?:*meta/v1.LabelSelector 3:storageClassName:string 4:capacity?:*Quantity 5:maximumVolumeSize?:*Quantity
storage.k8s.io/v1.StorageClass@19 1:metadata?:meta/v1.ObjectMeta 2:provisioner:string 3:parameters?:{}string 4:reclaimPolicy?:*string 5:mountOptions?:[]string 6:allowVolumeExpansion?:*bool 7:volumeBindingMode?:*string 8:allowedTopologies?:[]v1.TopologySelectorTerm
storage.k8s.io/v1.StorageHealth 1:name:string 2:healthConditions?:[].StorageHealthCondition
storage.k8s.io/v1.StorageHealthCondition 1:status:string 2:reason:string 3:message?:string 4:accessMode?:*string 5:volumeMode?:*string 6:lastTransitionTime?:Time
storage.k8s.io/v1.TokenRequest 1:audience:string 2:expirationSeconds?:*int64
storage.k8s.io/v1.VolumeAttachment@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.VolumeAttachmentSpec 3:status?:.VolumeAttachmentStatus
storage.k8s.io/v1.VolumeAttachmentSource 1:persistentVolumeName?:*string 2:inlineVolumeSpec?:*v1.PersistentVolumeSpec
storage.k8s.io/v1.VolumeAttachmentSpec 1:attacher:string 2:source:.VolumeAttachmentSource 3:nodeName:string
storage.k8s.io/v1.VolumeAttachmentStatus 1:attached:bool 2:attachmentMetadata?:{}string 3:attachError?:*.VolumeError 4:detachError?:*.VolumeError
storage.k8s.io/v1.VolumeAttributesClass@34 1:metadata?:meta/v1.ObjectMeta 2:driverName:string 3:parameters?:{}string
storage.k8s.io/v1.VolumeError 1:time?:Time 2:message?:string 3:errorCode?:*int32
storage.k8s.io/v1.VolumeNodeResources 1:count?:*int32
storage.k8s.io/v1alpha1.CSIStorageCapacity@19 1:metadata?:meta/v1.ObjectMeta 2:nodeTopology?:*meta/v1.LabelSelector 3:storageClassName:string 4:capacity?:*Quantity 5:maximumVolumeSize?:*Quantity
storage.k8s.io/v1alpha1.VolumeAttachment@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.VolumeAttachmentSpec 3:status?:.VolumeAttachmentStatus
storage.k8s.io/v1alpha1.VolumeAttachmentSource 1:persistentVolumeName?:*string 2:inlineVolumeSpec?:*v1.PersistentVolumeSpec
storage.k8s.io/v1alpha1.VolumeAttachmentSpec 1:attacher:string 2:source:.VolumeAttachmentSource 3:nodeName:string
storage.k8s.io/v1alpha1.VolumeAttachmentStatus 1:attached:bool 2:attachmentMetadata?:{}string 3:attachError?:*.VolumeError 4:detachError?:*.VolumeError
storage.k8s.io/v1alpha1.VolumeAttributesClass@29 1:metadata?:meta/v1.ObjectMeta 2:driverName:string 3:parameters?:{}string
storage.k8s.io/v1alpha1.VolumeError 1:time?:Time 2:message?:string 3:errorCode?:*int32
storage.k8s.io/v1beta1.CSIDriver@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.CSIDriverSpec
storage.k8s.io/v1beta1.CSIDriverSpec 1:attachRequired?:*bool 2:podInfoOnMount?:*bool 3:volumeLifecycleModes?:[]string 4:storageCapacity?:*bool 5:fsGroupPolicy?:*string 6:tokenRequests?:[].TokenRequest 7:requiresRepublish?:*bool 8:seLinuxMount?:*bool 9:nodeAllocatableUpdatePeriodSeconds?:*int64 10:serviceAccountTokenInSecrets?:*bool 11:preventPodSchedulingIfMissing?:*bool
storage.k8s.io/v1beta1.CSINode@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.CSINodeSpec 3:status?:.CSINodeStatus
storage.k8s.io/v1beta1.CSINodeDriver 1:name:string 2:nodeID:string 3:topologyKeys:[]string 4:allocatable?:*.VolumeNodeResources
storage.k8s.io/v1beta1.CSINodeSpec 1:drivers:[].CSINodeDriver
storage.k8s.io/v1beta1.CSINodeStatus 1:storageHealth?:[].StorageHealth
storage.k8s.io/v1beta1.CSIStorageCapacity@21 1:metadata?:meta/v1.ObjectMeta 2:nodeTopology?:*meta/v1.LabelSelector 3:storageClassName:string 4:capacity?:*Quantity 5:maximumVolumeSize?:*Quantity
storage.k8s.io/v1beta1.StorageClass@19 1:metadata?:meta/v1.ObjectMeta 2:provisioner:string 3:parameters?:{}string 4:reclaimPolicy?:*string 5:mountOptions?:[]string 6:allowVolumeExpansion?:*bool 7:volumeBindingMode?:*string 8:allowedTopologies?:[]v1.TopologySelectorTerm
storage.k8s.io/v1beta1.StorageHealth 1:name:string 2:healthConditions?:[].StorageHealthCondition
storage.k8s.io/v1beta1.StorageHealthCondition 1:status:string 2:reason:string 3:message?:string 4:accessMode?:*string 5:volumeMode?:*string 6:lastTransitionTime?:Time
storage.k8s.io/v1beta1.TokenRequest 1:audience:string 2:expirationSeconds?:*int64
storage.k8s.io/v1beta1.VolumeAttachment@19 1:metadata?:meta/v1.ObjectMeta 2:spec:.VolumeAttachmentSpec 3:status?:.VolumeAttachmentStatus
storage.k8s.io/v1beta1.VolumeAttachmentSource 1:persistentVolumeName?:*string 2:inlineVolumeSpec?:*v1.PersistentVolumeSpec
storage.k8s.io/v1beta1.VolumeAttachmentSpec 1:attacher:string 2:source:.VolumeAttachmentSource 3:nodeName:string
storage.k8s.io/v1beta1.VolumeAttachmentStatus 1:attached:bool 2:attachmentMetadata?:{}string 3:attachError?:*.VolumeError 4:detachError?:*.VolumeError
storage.k8s.io/v1beta1.VolumeAttributesClass@31 1:metadata?:meta/v1.ObjectMeta 2:driverName:string 3:parameters?:{}string
storage.k8s.io/v1beta1.VolumeError 1:time?:Time 2:message?:string 3:errorCode?:*int32
storage.k8s.io/v1beta1.VolumeNodeResources 1:count?:*int32
storagemigration.k8s.io/v1.StorageVersionMigration@37 1:metadata?:meta/v1.ObjectMeta 2:spec?:.StorageVersionMigrationSpec 3:status?:.StorageVersionMigrationStatus
storagemigration.k8s.io/v1.StorageVersionMigrationSpec 1:resource:meta/v1.GroupResource
storagemigration.k8s.io/v1.StorageVersionMigrationStatus 1:conditions?:[]meta/v1.Condition 2:resourceVersion?:string
storagemigration.k8s.io/v1alpha1.GroupVersionResource 1:group?:string 2:version?:string 3:resource?:string
storagemigration.k8s.io/v1alpha1.MigrationCondition 1:type:string 2:status:string 3:lastUpdateTime?:Time 4:reason?:string 5:message?:string
storagemigration.k8s.io/v1alpha1.StorageVersionMigration@30 1:metadata?:meta/v1.ObjectMeta 2:spec?:.StorageVersionMigrationSpec 3:status?:.StorageVersionMigrationStatus
storagemigration.k8s.io/v1alpha1.StorageVersionMigrationSpec 1:resource:.GroupVersionResource 2:continueToken?:string
storagemigration.k8s.io/v1alpha1.StorageVersionMigrationStatus 1:conditions?:[].MigrationCondition 2:resourceVersion?:string
storagemigration.k8s.io/v1beta1.StorageVersionMigration@35 1:metadata?:meta/v1.ObjectMeta 2:spec?:.StorageVersionMigrationSpec 3:status?:.StorageVersionMigrationStatus
storagemigration.k8s.io/v1beta1.StorageVersionMigrationSpec 1:resource:meta/v1.GroupResource
storagemigration.k8s.io/v1beta1.StorageVersionMigrationStatus 1:conditions?:[]meta/v1.Condition 2:resourceVersion?:string
v1.AWSElasticBlockStoreVolumeSource 1:volumeID:string 2:fsType?:string 3:partition?:int32 4:readOnly?:bool
v1.Affinity 1:nodeAffinity?:*.NodeAffinity 2:podAffinity?:*.PodAffinity 3:podAntiAffinity?:*.PodAntiAffinity
v1.AppArmorProfile 1:type:string 2:localhostProfile?:*string
v1.AttachedVolume 1:name:string 2:devicePath:string
v1.AzureDiskVolumeSource 1:diskName:string 2:diskURI:string 3:cachingMode?:*string 4:fsType?:*string 5:readOnly?:*bool 6:kind?:*string
v1.AzureFilePersistentVolumeSource 1:secretName:string 2:shareName:string 3:readOnly?:bool 4:secretNamespace:*string
v1.AzureFileVolumeSource 1:secretName:string 2:shareName:string 3:readOnly?:bool
v1.Binding@19 1:metadata?:meta/v1.ObjectMeta 2:target:.ObjectReference
v1.CSIPersistentVolumeSource 1:driver:string 2:volumeHandle:string 3:readOnly?:bool 4:fsType?:string 5:volumeAttributes?:{}string 6:controllerPublishSecretRef?:*.SecretReference 7:nodeStageSecretRef?:*.SecretReference 8:nodePublishSecretRef?:*.SecretReference 9:controllerExpandSecretRef?:*.SecretReference 10:nodeExpandSecretRef?:*.SecretReference
v1.CSIVolumeSource 1:driver:string 2:readOnly?:*bool 3:fsType?:*string 4:volumeAttributes?:{}string 5:nodePublishSecretRef?:*.LocalObjectReference
v1.Capabilities 1:add?:[]string 2:drop?:[]string
v1.CephFSPersistentVolumeSource 1:monitors:[]string 2:path?:string 3:user?:string 4:secretFile?:string 5:secretRef?:*.SecretReference 6:readOnly?:bool
v1.CephFSVolumeSource 1:monitors:[]string 2:path?:string 3:user?:string 4:secretFile?:string 5:secretRef?:*.LocalObjectReference 6:readOnly?:bool
v1.CinderPersistentVolumeSource 1:volumeID:string 2:fsType?:string 3:readOnly?:bool 4:secretRef?:*.SecretReference
v1.CinderVolumeSource 1:volumeID:string 2:fsType?:string 3:readOnly?:bool 4:secretRef?:*.LocalObjectReference
v1.ClaimSource 1:resourceClaimName?:*string 2:resourceClaimTemplateName?:*string
v1.ClientIPConfig 1:timeoutSeconds?:*int32
v1.ClusterTrustBundleProjection 1:name?:*string 2:signerName?:*string 3:labelSelector?:*meta/v1.LabelSelector 5:optional?:*bool 4:path:string 6:user?:*int64
v1.ComponentCondition 1:type:string 2:status:string 3:message?:string 4:error?:string
v1.ComponentStatus@19 1:metadata?:meta/v1.ObjectMeta 2:conditions?:[].ComponentCondition
v1.ConfigMap@19 1:metadata?:meta/v1.ObjectMeta 4:immutable?:*bool 2:data?:{}string 3:binaryData?:{}bytes
v1.ConfigMapEnvSource 1::.LocalObjectReference 2:optional?:*bool
v1.ConfigMapKeySelector 1::.LocalObjectReference 2:key:string 3:optional?:*bool
v1.ConfigMapNodeConfigSource 1:namespace:string 2:name:string 3:uid?:string 4:resourceVersion?:string 5:kubeletConfigKey:string
v1.ConfigMapProjection 1::.LocalObjectReference 2:items?:[].KeyToPath 4:optional?:*bool
v1.ConfigMapVolumeSource 1::.LocalObjectReference 2:items?:[].KeyToPath 3:defaultMode?:*int32 4:optional?:*bool 5:defaultUser?:*int64
v1.Container 1:name:string 2:image?:string 3:command?:[]string 4:args?:[]string 5:workingDir?:string 6:ports?:[].ContainerPort 19:envFrom?:[].EnvFromSource 7:env?:[].EnvVar 8:resources?:.ResourceRequirements 9:volumeMounts?:[].VolumeMount 21:volumeDevices?:[].VolumeDevice 10:livenessProbe?:*.Probe 11:readinessProbe?:*.Probe 22:startupProbe?:*.Probe 12:lifecycle?:*.Lifecycle 13:terminationMessagePath?:string 20:terminationMessagePolicy?:string 14:imagePullPolicy?:string 15:securityContext?:*.SecurityContext 16:stdin?:bool 17:stdinOnce?:bool 18:tty?:bool 23:resizePolicy?:[].ContainerResizePolicy 24:restartPolicy?:*string 25:restartPolicyRules?:[].ContainerRestartRule
v1.ContainerExtendedResourceRequest 1:containerName:string 2:resourceName:string 3:requestName:string
v1.ContainerImage 1:names:[]string 2:sizeBytes?:int64
v1.ContainerPort 1:name?:string 2:hostPort?:int32 3:containerPort:int32 4:protocol?:string 5:hostIP?:string
v1.ContainerResizePolicy 1:resourceName:string 2:restartPolicy:string
v1.ContainerRestartRule 1:action?:string 2:exitCodes?:*.ContainerRestartRuleOnExitCodes
v1.ContainerRestartRuleOnExitCodes 1:operator?:string 2:values?:[]int32
v1.ContainerState 1:waiting?:*.ContainerStateWaiting 2:running?:*.ContainerStateRunning 3:terminated?:*.ContainerStateTerminated
v1.ContainerStateRunning 1:startedAt?:Time
v1.ContainerStateTerminated 1:exitCode:int32 2:signal?:int32 3:reason?:string 4:message?:string 5:startedAt?:Time 6:finishedAt?:Time 7:containerID?:string
v1.ContainerStateWaiting 1:reason?:string 2:message?:string
v1.ContainerStatus 1:name:string 2:state?:.ContainerState 3:lastState?:.ContainerState 4:ready:bool 5:restartCount:int32 6:image:string 7:imageID:string 8:containerID?:string 9:started?:*bool 10:allocatedResources?:{}Quantity 11:resources?:*.ResourceRequirements 12:volumeMounts?:[].VolumeMountStatus 13:user?:*.ContainerUser 14:allocatedResourcesStatus?:[].ResourceStatus 15:stopSignal?:*string
v1.ContainerUser 1:linux?:*.LinuxContainerUser
v1.DaemonEndpoint 1:Port:int32
v1.DownwardAPIProjection 1:items?:[].DownwardAPIVolumeFile
v1.DownwardAPIVolumeFile 1:path:string 2:fieldRef?:*.ObjectFieldSelector 3:resourceFieldRef?:*.ResourceFieldSelector 4:mode?:*int32 5:user?:*int64
v1.DownwardAPIVolumeSource 1:items?:[].DownwardAPIVolumeFile 2:defaultMode?:*int32 3:defaultUser?:*int64
v1.EmptyDirVolumeSource 1:medium?:string 2:sizeLimit?:*Quantity 3:mode?:*int32
v1.EndpointAddress 1:ip:string 3:hostname?:string 4:nodeName?:*string 2:targetRef?:*.ObjectReference
v1.EndpointPort 1:name?:string 2:port:int32 3:protocol?:string 4:appProtocol?:*string
v1.EndpointSubset 1:addresses?:[].EndpointAddress 2:notReadyAddresses?:[].EndpointAddress 3:ports?:[].EndpointPort
v1.Endpoints@19 1:metadata?:meta/v1.ObjectMeta 2:subsets?:[].EndpointSubset
v1.EnvFromSource 1:prefix?:string 2:configMapRef?:*.ConfigMapEnvSource 3:secretRef?:*.SecretEnvSource
v1.EnvVar 1:name:string 2:value?:string 3:valueFrom?:*.EnvVarSource
v1.EnvVarSource 1:fieldRef?:*.ObjectFieldSelector 2:resourceFieldRef?:*.ResourceFieldSelector 3:configMapKeyRef?:*.ConfigMapKeySelector 4:secretKeyRef?:*.SecretKeySelector 5:fileKeyRef?:*.FileKeySelector
v1.EphemeralContainer 1::.EphemeralContainerCommon 2:targetContainerName?:string
v1.EphemeralContainerCommon 1:name:string 2:image?:string 3:command?:[]string 4:args?:[]string 5:workingDir?:string 6:ports?:[].ContainerPort 19:envFrom?:[].EnvFromSource 7:env?:[].EnvVar 8:resources?:.ResourceRequirements 9:volumeMounts?:[].VolumeMount 21:volumeDevices?:[].VolumeDevice 10:livenessProbe?:*.Probe 11:readinessProbe?:*.Probe 22:startupProbe?:*.Probe 12:lifecycle?:*.Lifecycle 13:terminationMessagePath?:string 20:terminationMessagePolicy?:string 14:imagePullPolicy?:string 15:securityContext?:*.SecurityContext 16:stdin?:bool 17:stdinOnce?:bool 18:tty?:bool 23:resizePolicy?:[].ContainerResizePolicy 24:restartPolicy?:*string 25:restartPolicyRules?:[].ContainerRestartRule
v1.EphemeralContainers@19 1:metadata?:meta/v1.ObjectMeta 2:ephemeralContainers:[].EphemeralContainer
v1.EphemeralVolumeSource 1:volumeClaimTemplate?:*.PersistentVolumeClaimTemplate 2:readOnly?:bool
v1.Event@19 1:metadata:meta/v1.ObjectMeta 2:involvedObject:.ObjectReference 3:reason?:string 4:message?:string 5:source?:.EventSource 6:firstTimestamp?:Time 7:lastTimestamp?:Time 8:count?:int32 9:type?:string 10:eventTime?:MicroTime 11:series?:*.EventSeries 12:action?:string 13:related?:*.ObjectReference 14:reportingComponent:string 15:reportingInstance:string
v1.EventSeries 1:count?:int32 2:lastObservedTime?:MicroTime
v1.EventSource 1:component?:string 2:host?:string
v1.EvictionResponder 1:name:string 2:priority:*int32
v1.ExecAction 1:command?:[]string
v1.FCVolumeSource 1:targetWWNs?:[]string 2:lun?:*int32 3:fsType?:string 4:readOnly?:bool 5:wwids?:[]string
v1.FileKeySelector 1:volumeName:string 2:path:string 3:key:string 4:optional?:*bool
v1.FlexPersistentVolumeSource 1:driver:string 2:fsType?:string 3:secretRef?:*.SecretReference 4:readOnly?:bool 5:options?:{}string
v1.FlexVolumeSource 1:driver:string 2:fsType?:string 3:secretRef?:*.LocalObjectReference 4:readOnly?:bool 5:options?:{}string
v1.FlockerVolumeSource 1:datasetName?:string 2:datasetUUID?:string
v1.GCEPersistentDiskVolumeSource 1:pdName:string 2:fsType?:string 3:partition?:int32 4:readOnly?:bool
v1.GRPCAction 1:port:int32 2:service:*string 3:mode?:*string
v1.GitRepoVolumeSource 1:repository:string 2:revision?:string 3:directory?:string
v1.GlusterfsPersistentVolumeSource 1:endpoints:string 2:path:string 3:readOnly?:bool 4:endpointsNamespace?:*string
v1.GlusterfsVolumeSource 1:endpoints:string 2:path:string 3:readOnly?:bool
v1.HTTPGetAction 1:path?:string 2:port:IntOrString 3:host?:string 4:scheme?:string 5:httpHeaders?:[].HTTPHeader 6:protocol?:*string
v1.HTTPHeader 1:name:string 2:value:string
v1.HostAlias 1:ip:string 2:hostnames?:[]string
v1.HostIP 1:ip:string
v1.HostPathVolumeSource 1:path:string 2:type?:*string
v1.ISCSIPersistentVolumeSource 1:targetPortal:string 2:iqn:string 3:lun:int32 4:iscsiInterface?:string 5:fsType?:string 6:readOnly?:bool 7:portals?:[]string 8:chapAuthDiscovery?:bool 11:chapAuthSession?:bool 10:secretRef?:*.SecretReference 12:initiatorName?:*string
v1.ISCSIVolumeSource 1:targetPortal:string 2:iqn:string 3:lun:int32 4:iscsiInterface?:string 5:fsType?:string 6:readOnly?:bool 7:portals?:[]string 8:chapAuthDiscovery?:bool 11:chapAuthSession?:bool 10:secretRef?:*.LocalObjectReference 12:initiatorName?:*string
v1.ImageVolumeSource 1:reference?:string 2:pullPolicy?:string
v1.ImageVolumeStatus 1:imageRef?:string
v1.KeyToPath 1:key:string 2:path:string 3:mode?:*int32 4:user?:*int64
v1.Lifecycle 1:postStart?:*.LifecycleHandler 2:preStop?:*.LifecycleHandler 3:stopSignal?:*string
v1.LifecycleHandler 1:exec?:*.ExecAction 2:httpGet?:*.HTTPGetAction 3:tcpSocket?:*.TCPSocketAction 4:sleep?:*.SleepAction
v1.LimitRange@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.LimitRangeSpec
v1.LimitRangeItem 1:type:string 2:max?:{}Quantity 3:min?:{}Quantity 4:default?:{}Quantity 5:defaultRequest?:{}Quantity 6:maxLimitRequestRatio?:{}Quantity
v1.LimitRangeSpec 1:limits:[].LimitRangeItem
v1.LinuxContainerUser 1:uid:int64 2:gid:int64 3:supplementalGroups?:[]int64
v1.LoadBalancerIngress 1:ip?:string 2:hostname?:string 4:ports?:[].PortStatus 3:ipMode?:*string
v1.LoadBalancerStatus 1:ingress?:[].LoadBalancerIngress
v1.LocalObjectReference 1:name?:string
v1.LocalVolumeSource 1:path:string 2:fsType?:*string
v1.ModifyVolumeStatus 1:targetVolumeAttributesClassName?:string 2:status:string
v1.NFSVolumeSource 1:server:string 2:path:string 3:readOnly?:bool
v1.Namespace@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.NamespaceSpec 3:status?:.NamespaceStatus
v1.NamespaceCondition 1:type:string 2:status:string 4:lastTransitionTime?:Time 5:reason?:string 6:message?:string
v1.NamespaceSpec 1:finalizers?:[]string
v1.NamespaceStatus 1:phase?:string 2:conditions?:[].NamespaceCondition
v1.Node@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.NodeSpec 3:status?:.NodeStatus
v1.NodeAddress 1:type:string 2:address:string
v1.NodeAffinity 1:requiredDuringSchedulingIgnoredDuringExecution?:*.NodeSelector 2:preferredDuringSchedulingIgnoredDuringExecution?:[].PreferredSchedulingTerm
v1.NodeAllocatableMappedResources 1:name:string 2:quantity:*Quantity
v1.NodeAllocatableOverheadResources 1:name:string 2:perPod?:*Quantity 3:perContainer?:*Quantity
v1.NodeAllocatableResourceClaimStatus 1:resourceClaimName:string 2:containers?:[]string 3:resources?:{}Quantity 4:mapping?:[].NodeAllocatableMappedResources 5:overhead?:[].NodeAllocatableOverheadResources
v1.NodeCondition 1:type:string 2:status:string 3:lastHeartbeatTime?:Time 4:lastTransitionTime?:Time 5:reason?:string 6:message?:string
v1.NodeConfigSource 2:configMap?:*.ConfigMapNodeConfigSource
v1.NodeConfigStatus 1:assigned?:*.NodeConfigSource 2:active?:*.NodeConfigSource 3:lastKnownGood?:*.NodeConfigSource 4:error?:string
v1.NodeDaemonEndpoints 1:kubeletEndpoint?:.DaemonEndpoint
v1.NodeFeatures 1:supplementalGroupsPolicy?:*bool
v1.NodePodPreemptionPolicy 1:disableResizePreemption?:[]string
v1.NodeProxyOptions@19 1:path?:string
v1.NodeRuntimeHandler 1:name:string 2:features?:*.NodeRuntimeHandlerFeatures
v1.NodeRuntimeHandlerFeatures 1:recursiveReadOnlyMounts?:*bool 2:userNamespaces?:*bool
v1.NodeSelector 1:nodeSelectorTerms:[].NodeSelectorTerm
v1.NodeSelectorRequirement 1:key:string 2:operator:string 3:values?:[]string
v1.NodeSelectorTerm 1:matchExpressions?:[].NodeSelectorRequirement 2:matchFields?:[].NodeSelectorRequirement
v1.NodeSpec 1:podCIDR?:string 7:podCIDRs?:[]string 3:providerID?:string 4:unschedulable?:bool 5:taints?:[].Taint 6:configSource?:*.NodeConfigSource 2:externalID?:string 8:podPreemptionPolicy?:*.NodePodPreemptionPolicy
v1.NodeStatus 1:capacity?:{}Quantity 2:allocatable?:{}Quantity 3:phase?:string 4:conditions?:[].NodeCondition 5:addresses?:[].NodeAddress 6:daemonEndpoints?:.NodeDaemonEndpoints 7:nodeInfo?:.NodeSystemInfo 8:images?:[].ContainerImage 9:volumesInUse?:[]string 10:volumesAttached?:[].AttachedVolume 11:config?:*.NodeConfigStatus 12:runtimeHandlers?:[].NodeRuntimeHandler 13:features?:*.NodeFeatures 14:declaredFeatures?:[]string
v1.NodeSwapStatus 1:capacity?:*int64
v1.NodeSystemInfo 1:machineID:string 2:systemUUID:string 3:bootID:string 4:kernelVersion:string 5:osImage:string 6:containerRuntimeVersion:string 7:kubeletVersion:string 8:kubeProxyVersion:string 9:operatingSystem:string 10:architecture:string 11:swap?:*.NodeSwapStatus
v1.ObjectFieldSelector 1:apiVersion?:string 2:fieldPath:string
v1.ObjectReference 1:kind?:string 2:namespace?:string 3:name?:string 4:uid?:string 5:apiVersion?:string 6:resourceVersion?:string 7:fieldPath?:string
v1.PersistentVolume@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PersistentVolumeSpec 3:status?:.PersistentVolumeStatus
v1.PersistentVolumeClaim@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PersistentVolumeClaimSpec 3:status?:.PersistentVolumeClaimStatus
v1.PersistentVolumeClaimCondition 1:type:string 2:status:string 3:lastProbeTime?:Time 4:lastTransitionTime?:Time 5:reason?:string 6:message?:string
v1.PersistentVolumeClaimSpec 1:accessModes?:[]string 4:selector?:*meta/v1.LabelSelector 2:resources?:.VolumeResourceRequirements 3:volumeName?:string 5:storageClassName?:*string 6:volumeMode?:*string 7:dataSource?:*.TypedLocalObjectReference 8:dataSourceRef?:*.TypedObjectReference 9:volumeAttributesClassName?:*string
v1.PersistentVolumeClaimStatus 1:phase?:string 2:accessModes?:[]string 3:capacity?:{}Quantity 4:conditions?:[].PersistentVolumeClaimCondition 5:allocatedResources?:{}Quantity 6:resizeStatus?:*string 7:allocatedResourceStatuses?:{}string 8:currentVolumeAttributesClassName?:*string 9:modifyVolumeStatus?:*.ModifyVolumeStatus 10:healthStatus?:*.VolumeHealthStatus
v1.PersistentVolumeClaimTemplate 1:metadata?:meta/v1.ObjectMeta 2:spec:.PersistentVolumeClaimSpec
v1.PersistentVolumeClaimVolumeSource 1:claimName:string 2:readOnly?:bool
v1.PersistentVolumeSource 1:gcePersistentDisk?:*.GCEPersistentDiskVolumeSource 2:awsElasticBlockStore?:*.AWSElasticBlockStoreVolumeSource 3:hostPath?:*.HostPathVolumeSource 4:glusterfs?:*.GlusterfsPersistentVolumeSource 5:nfs?:*.NFSVolumeSource 6:rbd?:*.RBDPersistentVolumeSource 7:iscsi?:*.ISCSIPersistentVolumeSource 8:cinder?:*.CinderPersistentVolumeSource 9:cephfs?:*.CephFSPersistentVolumeSource 10:fc?:*.FCVolumeSource 11:flocker?:*.FlockerVolumeSource 12:flexVolume?:*.FlexPersistentVolumeSource 13:azureFile?:*.AzureFilePersistentVolumeSource 14:vsphereVolume?:*.VsphereVirtualDiskVolumeSource 15:quobyte?:*.QuobyteVolumeSource 16:azureDisk?:*.AzureDiskVolumeSource 17:photonPersistentDisk?:*.PhotonPersistentDiskVolumeSource 18:portworxVolume?:*.PortworxVolumeSource 19:scaleIO?:*.ScaleIOPersistentVolumeSource 20:local?:*.LocalVolumeSource 21:storageos?:*.StorageOSPersistentVolumeSource 22:csi?:*.CSIPersistentVolumeSource
v1.PersistentVolumeSpec 1:capacity?:{}Quantity 2::.PersistentVolumeSource 3:accessModes?:[]string 4:claimRef?:*.ObjectReference 5:persistentVolumeReclaimPolicy?:string 6:storageClassName?:string 7:mountOptions?:[]string 8:volumeMode?:*string 9:nodeAffinity?:*.VolumeNodeAffinity 10:volumeAttributesClassName?:*string
v1.PersistentVolumeStatus 1:phase?:string 2:message?:string 3:reason?:string 4:lastPhaseTransitionTime?:*Time
v1.PhotonPersistentDiskVolumeSource 1:pdID:string 2:fsType?:string
v1.Pod@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodSpec 3:status?:.PodStatus
v1.PodAffinity 1:requiredDuringSchedulingIgnoredDuringExecution?:[].PodAffinityTerm 2:preferredDuringSchedulingIgnoredDuringExecution?:[].WeightedPodAffinityTerm
v1.PodAffinityTerm 1:labelSelector?:*meta/v1.LabelSelector 2:namespaces?:[]string 3:topologyKey:string 4:namespaceSelector?:*meta/v1.LabelSelector 5:matchLabelKeys?:[]string 6:mismatchLabelKeys?:[]string
v1.PodAntiAffinity 1:requiredDuringSchedulingIgnoredDuringExecution?:[].PodAffinityTerm 2:preferredDuringSchedulingIgnoredDuringExecution?:[].WeightedPodAffinityTerm
v1.PodAttachOptions@19 1:stdin?:bool 2:stdout?:bool 3:stderr?:bool 4:tty?:bool 5:container?:string
v1.PodCertificateProjection 1:signerName?:string 2:keyType?:string 3:maxExpirationSeconds?:*int32 4:credentialBundlePath?:string 5:keyPath?:string 6:certificateChainPath?:string 7:userAnnotations?:{}string 8:user?:*int64
v1.PodCondition 1:type:string 2:status:string 3:lastProbeTime?:Time 4:lastTransitionTime?:Time 5:reason?:string 6:message?:string 7:observedGeneration?:int64
v1.PodDNSConfig 1:nameservers?:[]string 2:searches?:[]string 3:options?:[].PodDNSConfigOption
v1.PodDNSConfigOption 1:name?:string 2:value?:*string
v1.PodExecOptions@19 1:stdin?:bool 2:stdout?:bool 3:stderr?:bool 4:tty?:bool 5:container?:string 6:command:[]string
v1.PodExtendedResourceClaimStatus 1:requestMappings:[].ContainerExtendedResourceRequest 2:resourceClaimName:string
v1.PodIP 1:ip:string
v1.PodLogOptions@19 1:container?:string 2:follow?:bool 3:previous?:bool 4:sinceSeconds?:*int64 5:sinceTime?:*Time 6:timestamps?:bool 7:tailLines?:*int64 8:limitBytes?:*int64 9:insecureSkipTLSVerifyBackend?:bool 10:stream?:*string
v1.PodOS 1:name:string
v1.PodPortForwardOptions@19 1:ports?:[]int32
v1.PodProxyOptions@19 1:path?:string
v1.PodReadinessGate 1:conditionType:string
v1.PodResourceClaim 1:name:string 2:source?:.ClaimSource 3:resourceClaimName?:*string 4:resourceClaimTemplateName?:*string
v1.PodResourceClaimStatus 1:name:string 2:resourceClaimName?:*string
v1.PodSchedulingGate 1:name:string
v1.PodSchedulingGroup 1:podGroupName?:*string
v1.PodSecurityContext 1:seLinuxOptions?:*.SELinuxOptions 8:windowsOptions?:*.WindowsSecurityContextOptions 2:runAsUser?:*int64 6:runAsGroup?:*int64 3:runAsNonRoot?:*bool 4:supplementalGroups?:[]int64 5:fsGroup?:*int64 7:sysctls?:[].Sysctl 9:fsGroupChangePolicy?:*string 10:seccompProfile?:*.SeccompProfile 11:appArmorProfile?:*.AppArmorProfile 12:supplementalGroupsPolicy?:*string 13:seLinuxChangePolicy?:*string
v1.PodSpec 1:volumes?:[].Volume 20:initContainers?:[].Container 2:containers:[].Container 34:ephemeralContainers?:[].EphemeralContainer 3:restartPolicy?:string 4:terminationGracePeriodSeconds?:*int64 5:activeDeadlineSeconds?:*int64 6:dnsPolicy?:string 7:nodeSelector?:{}string 8:serviceAccountName?:string 9:serviceAccount?:string 21:automountServiceAccountToken?:*bool 10:nodeName?:string 11:hostNetwork?:bool 12:hostPID?:bool 13:hostIPC?:bool 27:shareProcessNamespace?:*bool 14:securityContext?:*.PodSecurityContext 15:imagePullSecrets?:[].LocalObjectReference 16:hostname?:string 17:subdomain?:string 18:affinity?:*.Affinity 19:schedulerName?:string 22:tolerations?:[].Toleration 23:hostAliases?:[].HostAlias 24:priorityClassName?:string 25:priority?:*int32 26:dnsConfig?:*.PodDNSConfig 28:readinessGates?:[].PodReadinessGate 29:runtimeClassName?:*string 30:enableServiceLinks?:*bool 31:preemptionPolicy?:*string 32:overhead?:{}Quantity 33:topologySpreadConstraints?:[].TopologySpreadConstraint 35:setHostnameAsFQDN?:*bool 36:os?:*.PodOS 37:hostUsers?:*bool 38:schedulingGates?:[].PodSchedulingGate 39:resourceClaims?:[].PodResourceClaim 40:resources?:*.ResourceRequirements 41:hostnameOverride?:*string 42:workloadRef?:*.WorkloadReference 43:schedulingGroup?:*.PodSchedulingGroup 44:evictionResponders?:[].EvictionResponder
v1.PodStatus 1:phase?:string 2:conditions?:[].PodCondition 3:message?:string 4:reason?:string 11:nominatedNodeName?:string 5:hostIP?:string 6:podIP?:string 12:podIPs?:[].PodIP 7:startTime?:*Time 10:initContainerStatuses?:[].ContainerStatus 8:containerStatuses?:[].ContainerStatus 9:qosClass?:string 13:ephemeralContainerStatuses?:[].ContainerStatus 14:resize?:string 16:hostIPs?:[].HostIP 15:resourceClaimStatuses?:[].PodResourceClaimStatus 17:observedGeneration?:int64 18:extendedResourceClaimStatus?:*.PodExtendedResourceClaimStatus 19:allocatedResources?:{}Quantity 20:resources?:*.ResourceRequirements 21:nodeAllocatableResourceClaimStatuses?:[].NodeAllocatableResourceClaimStatus 22:volumeHealth?:[].PodVolumeHealth
v1.PodStatusResult@19 1:metadata?:meta/v1.ObjectMeta 2:status?:.PodStatus
v1.PodTemplate@19 1:metadata?:meta/v1.ObjectMeta 2:template?:.PodTemplateSpec
v1.PodTemplateSpec 1:metadata?:meta/v1.ObjectMeta 2:spec?:.PodSpec
v1.PodVolumeHealth 1:name:string 2:healthConditions?:[].VolumeHealthCondition 3:lastTransitionTime?:Time
v1.PortStatus 1:port:int32 2:protocol:string 3:error?:*string
v1.PortworxVolumeSource 1:volumeID:string 2:fsType?:string 3:readOnly?:bool
v1.PreferredSchedulingTerm 1:weight:int32 2:preference:.NodeSelectorTerm
v1.Probe 1::.ProbeHandler 2:initialDelaySeconds?:int32 3:timeoutSeconds?:int32 4:periodSeconds?:int32 5:successThreshold?:int32 6:failureThreshold?:int32 7:terminationGracePeriodSeconds?:*int64
v1.ProbeHandler 1:exec?:*.ExecAction 2:httpGet?:*.HTTPGetAction 3:tcpSocket?:*.TCPSocketAction 4:grpc?:*.GRPCAction
v1.ProjectedVolumeSource 1:sources:[].VolumeProjection 2:defaultMode?:*int32 3:defaultUser?:*int64
v1.QuobyteVolumeSource 1:registry:string 2:volume:string 3:readOnly?:bool 4:user?:string 5:group?:string 6:tenant?:string
v1.RBDPersistentVolumeSource 1:monitors:[]string 2:image:string 3:fsType?:string 4:pool?:string 5:user?:string 6:keyring?:string 7:secretRef?:*.SecretReference 8:readOnly?:bool
v1.RBDVolumeSource 1:monitors:[]string 2:image:string 3:fsType?:string 4:pool?:string 5:user?:string 6:keyring?:string 7:secretRef?:*.LocalObjectReference 8:readOnly?:bool
v1.RangeAllocation@19 1:metadata?:meta/v1.ObjectMeta 2:range:string 3:data:bytes
v1.ReplicationController@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ReplicationControllerSpec 3:status?:.ReplicationControllerStatus
v1.ReplicationControllerCondition 1:type:string 2:status:string 3:lastTransitionTime?:Time 4:reason?:string 5:message?:string
v1.ReplicationControllerSpec 1:replicas?:*int32 4:minReadySeconds?:int32 2:selector?:{}string 3:template?:*.PodTemplateSpec
v1.ReplicationControllerStatus 1:replicas:int32 2:fullyLabeledReplicas?:int32 4:readyReplicas?:int32 5:availableReplicas?:int32 3:observedGeneration?:int64 6:conditions?:[].ReplicationControllerCondition
v1.ResourceClaim 1:name:string 2:request?:string
v1.ResourceFieldSelector 1:containerName?:string 2:resource:string 3:divisor?:Quantity
v1.ResourceHealth 1:resourceID:string 2:health?:string 6:message?:*string
v1.ResourceQuota@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ResourceQuotaSpec 3:status?:.ResourceQuotaStatus
v1.ResourceQuotaSpec 1:hard?:{}Quantity 2:scopes?:[]string 3:scopeSelector?:*.ScopeSelector
v1.ResourceQuotaStatus 1:hard?:{}Quantity 2:used?:{}Quantity
v1.ResourceRequirements 1:limits?:{}Quantity 2:requests?:{}Quantity 3:claims?:[].ResourceClaim
v1.ResourceStatus 1:name:string 2:resources?:[].ResourceHealth
v1.SELinuxOptions 1:user?:string 2:role?:string 3:type?:string 4:level?:string
v1.ScaleIOPersistentVolumeSource 1:gateway:string 2:system:string 3:secretRef:*.SecretReference 4:sslEnabled?:bool 5:protectionDomain?:string 6:storagePool?:string 7:storageMode?:string 8:volumeName?:string 9:fsType?:string 10:readOnly?:bool
v1.ScaleIOVolumeSource 1:gateway:string 2:system:string 3:secretRef:*.LocalObjectReference 4:sslEnabled?:bool 5:protectionDomain?:string 6:storagePool?:string 7:storageMode?:string 8:volumeName?:string 9:fsType?:string 10:readOnly?:bool
v1.ScopeSelector 1:matchExpressions?:[].ScopedResourceSelectorRequirement
v1.ScopedResourceSelectorRequirement 1:scopeName:string 2:operator:string 3:values?:[]string
v1.SeccompProfile 1:type:string 2:localhostProfile?:*string
v1.Secret@19 1:metadata?:meta/v1.ObjectMeta 5:immutable?:*bool 2:data?:{}bytes 4:stringData?:{}string 3:type?:string
v1.SecretEnvSource 1::.LocalObjectReference 2:optional?:*bool
v1.SecretKeySelector 1::.LocalObjectReference 2:key:string 3:optional?:*bool
v1.SecretProjection 1::.LocalObjectReference 2:items?:[].KeyToPath 4:optional?:*bool
v1.SecretReference 1:name?:string 2:namespace?:string
v1.SecretVolumeSource 1:secretName?:string 2:items?:[].KeyToPath 3:defaultMode?:*int32 4:optional?:*bool 5:defaultUser?:*int64
v1.SecurityContext 1:capabilities?:*.Capabilities 2:privileged?:*bool 3:seLinuxOptions?:*.SELinuxOptions 10:windowsOptions?:*.WindowsSecurityContextOptions 4:runAsUser?:*int64 8:runAsGroup?:*int64 5:runAsNonRoot?:*bool 6:readOnlyRootFilesystem?:*bool 7:allowPrivilegeEscalation?:*bool 9:procMount?:*string 11:seccompProfile?:*.SeccompProfile 12:appArmorProfile?:*.AppArmorProfile
v1.SerializedReference@19 1:reference?:.ObjectReference
v1.Service@19 1:metadata?:meta/v1.ObjectMeta 2:spec?:.ServiceSpec 3:status?:.ServiceStatus
v1.ServiceAccount@19 1:metadata?:meta/v1.ObjectMeta 2:secrets?:[].ObjectReference 3:imagePullSecrets?:[].LocalObjectReference 4:automountServiceAccountToken?:*bool
v1.ServiceAccountTokenProjection 1:audience?:string 2:expirationSeconds?:*int64 3:path:string 4:user?:*int64
v1.ServicePort 1:name?:string 2:protocol?:string 6:appProtocol?:*string 3:port:int32 4:targetPort?:IntOrString 5:nodePort?:int32
v1.ServiceProxyOptions@19 1:path?:string
v1.ServiceSpec 1:ports?:[].ServicePort 2:selector?:{}string 3:clusterIP?:string 4:type?:string 5:externalIPs?:[]string 7:sessionAffinity?:string 8:loadBalancerIP?:string 9:loadBalancerSourceRanges?:[]string 10:externalName?:string 11:externalTrafficPolicy?:string 12:healthCheckNodePort?:int32 13:publishNotReadyAddresses?:bool 14:sessionAffinityConfig?:*.SessionAffinityConfig 15:ipFamily?:*string 16:topologyKeys?:[]string 18:clusterIPs?:[]string 19:ipFamilies?:[]string 17:ipFamilyPolicy?:*string 20:allocateLoadBalancerNodePorts?:*bool 21:loadBalancerClass?:*string 22:internalTrafficPolicy?:*string 23:trafficDistribution?:*string
v1.ServiceStatus 1:loadBalancer?:.LoadBalancerStatus 2:conditions?:[]meta/v1.Condition
v1.SessionAffinityConfig 1:clientIP?:*.ClientIPConfig
v1.SleepAction 1:seconds:int64
v1.StorageOSPersistentVolumeSource 1:volumeName?:string 2:volumeNamespace?:string 3:fsType?:string 4:readOnly?:bool 5:secretRef?:*.ObjectReference
v1.StorageOSVolumeSource 1:volumeName?:string 2:volumeNamespace?:string 3:fsType?:string 4:readOnly?:bool 5:secretRef?:*.LocalObjectReference
v1.Sysctl 1:name:string 2:value:string
v1.TCPSocketAction 1:port:IntOrString 2:host?:string
v1.Taint 1:key:string 2:value?:string 3:effect:string 4:timeAdded?:*Time
v1.Toleration 1:key?:string 2:operator?:string 3:value?:string 4:effect?:string 5:tolerationSeconds?:*int64
v1.TopologySelectorLabelRequirement 1:key:string 2:values:[]string
v1.TopologySelectorTerm 1:matchLabelExpressions?:[].TopologySelectorLabelRequirement
v1.TopologySpreadConstraint 1:maxSkew:int32 2:topologyKey:string 3:whenUnsatisfiable:string 4:labelSelector?:*meta/v1.LabelSelector 5:minDomains?:*int32 6:nodeAffinityPolicy?:*string 7:nodeTaintsPolicy?:*string 8:matchLabelKeys?:[]string
v1.TypedLocalObjectReference 1:apiGroup:*string 2:kind:string 3:name:string
v1.TypedObjectReference 1:apiGroup:*string 2:kind:string 3:name:string 4:namespace?:*string
v1.Volume 1:name:string 2::.VolumeSource
v1.VolumeDevice 1:name:string 2:devicePath:string
v1.VolumeHealthCondition 1:status:string 2:reason:string 3:message?:string
v1.VolumeHealthStatus 1:healthConditions?:[].VolumeHealthCondition 2:lastTransitionTime?:Time
v1.VolumeMount 1:name:string 2:readOnly?:bool 3:mountPath:string 4:subPath?:string 5:mountPropagation?:*string 6:subPathExpr?:string 7:recursiveReadOnly?:*string 8:bindMountOptions?:[]string
v1.VolumeMountStatus 1:name:string 2:mountPath:string 3:readOnly?:bool 4:recursiveReadOnly?:*string 5:volumeStatus?:*.VolumeStatus
v1.VolumeNodeAffinity 1:required?:*.NodeSelector
v1.VolumeProjection 1:secret?:*.SecretProjection 2:downwardAPI?:*.DownwardAPIProjection 3:configMap?:*.ConfigMapProjection 4:serviceAccountToken?:*.ServiceAccountTokenProjection 5:clusterTrustBundle?:*.ClusterTrustBundleProjection 6:podCertificate?:*.PodCertificateProjection
v1.VolumeResourceRequirements 1:limits?:{}Quantity 2:requests?:{}Quantity
v1.VolumeSource 1:hostPath?:*.HostPathVolumeSource 2:emptyDir?:*.EmptyDirVolumeSource 3:gcePersistentDisk?:*.GCEPersistentDiskVolumeSource 4:awsElasticBlockStore?:*.AWSElasticBlockStoreVolumeSource 5:gitRepo?:*.GitRepoVolumeSource 6:secret?:*.SecretVolumeSource 7:nfs?:*.NFSVolumeSource 8:iscsi?:*.ISCSIVolumeSource 9:glusterfs?:*.GlusterfsVolumeSource 10:persistentVolumeClaim?:*.PersistentVolumeClaimVolumeSource 11:rbd?:*.RBDVolumeSource 12:flexVolume?:*.FlexVolumeSource 13:cinder?:*.CinderVolumeSource 14:cephfs?:*.CephFSVolumeSource 15:flocker?:*.FlockerVolumeSource 16:downwardAPI?:*.DownwardAPIVolumeSource 17:fc?:*.FCVolumeSource 18:azureFile?:*.AzureFileVolumeSource 19:configMap?:*.ConfigMapVolumeSource 20:vsphereVolume?:*.VsphereVirtualDiskVolumeSource 21:quobyte?:*.QuobyteVolumeSource 22:azureDisk?:*.AzureDiskVolumeSource 23:photonPersistentDisk?:*.PhotonPersistentDiskVolumeSource 26:projected?:*.ProjectedVolumeSource 24:portworxVolume?:*.PortworxVolumeSource 25:scaleIO?:*.ScaleIOVolumeSource 27:storageos?:*.StorageOSVolumeSource 28:csi?:*.CSIVolumeSource 29:ephemeral?:*.EphemeralVolumeSource 30:image?:*.ImageVolumeSource
v1.VolumeStatus 1:image?:*.ImageVolumeStatus
v1.VsphereVirtualDiskVolumeSource 1:volumePath:string 2:fsType?:string 3:storagePolicyName?:string 4:storagePolicyID?:string
v1.WeightedPodAffinityTerm 1:weight:int32 2:podAffinityTerm:.PodAffinityTerm
v1.WindowsSecurityContextOptions 1:gmsaCredentialSpecName?:*string 2:gmsaCredentialSpec?:*string 3:runAsUserName?:*string 4:hostProcess?:*bool
v1.WorkloadReference 1:name:string 2:podGroup:string 3:podGroupReplicaKey?:string
`;
