<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { ref } from 'vue'
import { api, type ApiError, type Shapes } from '../../api'
import { notify } from '../../notices'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import CalloutBox from '../../ui/CalloutBox.vue'
import SkillReview from './SkillReview.vue'

const { source, detail } = defineProps<{ source: string; detail: Shapes['SkillDetail'] }>()
const emit = defineEmits<{ close: [] }>()
const error = ref<ApiError>()

async function install() {
  try {
    await api('post', '/api/skills/install', {}, { source, hash: detail.review.hash, replace: error.value?.status === 409 })
    notify(t('skills.installed'))
    emit('close')
  } catch (failure) {
    error.value = failure as ApiError
  }
}
</script>

<template>
  <AppDialog wide :title="detail.skill.name" @close="$emit('close')">
    <CalloutBox v-if="error" bad class="mb-3">{{ error.message }}</CalloutBox>
    <SkillReview :detail />
    <template #actions><AppButton look="accent" @click="install">{{ t(error?.status === 409 ? 'skills.replace' : 'skills.installThese') }}</AppButton></template>
  </AppDialog>
</template>
